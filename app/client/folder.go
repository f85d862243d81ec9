package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/natefinch/atomic"
)

// A node writes its address to addressFile, and then holds addressLock for as
// long as that is true. The lock ends with the process, so the token is never
// sent to whatever has taken a killed node's port.
const (
	addressFile = "api.json"
	addressLock = "api.lock"
)

// Address is how to reach a node's API.
type Address struct {
	URL   string `json:"api"`
	Token string `json:"token"`
}

// Advertise lets Open find a node, until withdraw is called or the process ends.
// Only the node that has opened dir may call it.
func Advertise(dir string, a Address) (withdraw func() error, err error) {
	file, lock := filepath.Join(dir, addressFile), flock.New(filepath.Join(dir, addressLock))
	text, _ := json.Marshal(a)
	// A new file is its owner's alone, where a replaced one would keep its mode.
	_ = os.Remove(file)
	if err := atomic.WriteFile(file, bytes.NewReader(text)); err != nil {
		return nil, err
	}
	if err := lock.Lock(); err != nil {
		return nil, errors.Join(err, os.Remove(file))
	}
	return func() error { return errors.Join(lock.Unlock(), os.RemoveAll(file)) }, nil
}

// Open returns a client of the node that runs in a data folder.
func Open(dir string) (*Client, error) {
	noNode := fmt.Errorf("no node is running in %s: start one with `covey node`", dir)
	lock := flock.New(filepath.Join(dir, addressLock), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if free {
		return nil, errors.Join(noNode, lock.Unlock())
	}
	var text []byte
	if err == nil {
		text, err = os.ReadFile(filepath.Join(dir, addressFile))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, noNode
	}
	c := new(Client)
	if err == nil {
		err = json.Unmarshal(text, &c.Address)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot find the node of data folder %s: %w", dir, err)
	}
	return c, nil
}

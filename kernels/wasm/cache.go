package wasm

import (
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/gofrs/flock"
)

// maxCache bounds the cache's bytes, though the newest entry always stays.
const maxCache = 512 << 20

// entry is the folder in which wazero keeps one module's machine code.
type entry string

func (e entry) code() string { return filepath.Join(string(e), "code") }

// The stamp has a checksum of the code, since wazero's own covers only a part
// of it. Its time is that of the last use.
func (e entry) stamp() string { return filepath.Join(string(e), "stamp") }

// lock is one of 256, which are never removed: that would race with taking them.
func (e entry) lock() *flock.Flock {
	dir, name := filepath.Split(string(e))
	return flock.New(filepath.Join(dir, name[:2]+".lock"))
}

// files calls visit for each file of the code.
func (e entry) files(visit func(path string, size int64) error) error {
	return filepath.Walk(e.code(), func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		return visit(path, info.Size())
	})
}

func (e entry) checksum() (string, error) {
	h := xxhash.New()
	err := e.files(func(path string, size int64) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		fmt.Fprintln(h, filepath.Base(path), size)
		_, err = io.Copy(h, file)
		return err
	})
	return hex.EncodeToString(h.Sum(nil)), err
}

func (e entry) sound() bool {
	stamp, _ := os.ReadFile(e.stamp())
	checksum, err := e.checksum()
	return err == nil && checksum == string(stamp)
}

// withCache calls compile with a folder that is empty or sound. Of several
// processes, only one gets it empty.
func withCache(dir string, module [32]byte, compile func(dir string) error) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	e := entry(filepath.Join(dir, hex.EncodeToString(module[:])))
	lock := e.lock()
	defer lock.Close()
	for _, take := range []func() error{lock.RLock, lock.Lock} {
		if err := lock.Unlock(); err != nil {
			return err
		}
		if err := take(); err != nil {
			return err
		}
		if e.sound() {
			_ = os.Chtimes(e.stamp(), time.Time{}, time.Now()) // at worst it is evicted early
			return compile(e.code())
		}
	}
	if err := e.fill(compile); err != nil {
		os.RemoveAll(string(e))
		return err
	}
	lock.Close()
	evict(dir, e, maxCache)
	return nil
}

func (e entry) fill(compile func(dir string) error) error {
	if err := os.RemoveAll(string(e)); err != nil {
		return err
	}
	if err := compile(e.code()); err != nil {
		return err
	}
	checksum, err := e.checksum()
	if err != nil {
		return err
	}
	return os.WriteFile(e.stamp(), []byte(checksum), 0o600)
}

// evict removes the entries that were used longest ago, until the rest fit.
func evict(dir string, keep entry, limit int64) {
	type usage struct {
		entry
		size int64
		last time.Time
	}
	var all []usage
	var total int64
	listing, _ := os.ReadDir(dir)
	for _, item := range listing {
		if name, err := hex.DecodeString(item.Name()); err != nil || len(name) != 32 {
			continue
		}
		u := usage{entry: entry(filepath.Join(dir, item.Name()))}
		_ = u.files(func(_ string, size int64) error { u.size += size; return nil })
		if info, err := os.Stat(u.stamp()); err == nil {
			u.last = info.ModTime()
		}
		all, total = append(all, u), total+u.size
	}
	slices.SortFunc(all, func(a, b usage) int { return a.last.Compare(b.last) })
	for _, u := range all {
		if total <= limit || u.entry == keep {
			continue
		}
		lock := u.lock()
		if free, _ := lock.TryLock(); free && os.RemoveAll(string(u.entry)) == nil {
			total -= u.size
		}
		lock.Close()
	}
}

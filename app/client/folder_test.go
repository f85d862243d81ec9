package client

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestOpenFindsOnlyALiveNode(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "node")
	file := filepath.Join(dir, addressFile)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	absent := func() {
		t.Helper()
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "no node is running in "+dir) {
			t.Fatalf("got %v", err)
		}
	}
	absent()
	must(os.Mkdir(dir, 0o700)) // fails if Open made it

	must(os.WriteFile(file, []byte(`{"api": "http://127.0.0.1:1", "token": "stale"}`), 0o644))
	must(os.WriteFile(filepath.Join(dir, addressLock), nil, 0o600))
	absent()

	address := Address{URL: "http://127.0.0.1:2", Token: "fresh"}
	withdraw, err := Advertise(dir, address)
	must(err)
	c, err := Open(dir)
	must(err)
	info, err := os.Stat(file)
	must(err)
	if c.Address != address || runtime.GOOS != "windows" && info.Mode() != 0o600 {
		t.Errorf("got %v, from a file of mode %v", c.Address, info.Mode())
	}

	must(withdraw())
	absent()
	if _, err := os.Stat(file); err == nil {
		t.Error("the address is still on disk")
	}
}

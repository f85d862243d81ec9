package main

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestFullDisk(t *testing.T) {
	d := newDesk(t)
	d.must(os.Mkdir(d.path("data"), 0o700))
	if err := syscall.Mount("tmpfs", d.path("data"), "tmpfs", 0, "size=32m"); err != nil && os.Getenv("CI") == "" {
		t.Skipf("needs the right to mount a small disk: %v", err)
	} else {
		d.must(err)
	}
	t.Cleanup(func() { d.must(syscall.Unmount(d.path("data"), syscall.MNT_DETACH)) })
	n := d.node("--cores 1")
	d.data("publish small.toml")
	d.data("results small --wait")
	d.data("publish small.toml --set name=doomed")

	// A project too large for the disk pauses the node, which still answers.
	d.data("publish small.toml --set name=vast --set block_size=1000 --set a={from=1,to=100000000}")
	n.until("paused")
	d.equal(d.info("").State, "paused")
	d.contains(d.data("status vast"), "disk is nearly full")
	d.fails("publish small.toml", 1, "disk is nearly full")
	d.equal(d.data("results small"), smallResults)
	d.data("remove vast")
	n.until("resumed")

	// Another program takes the last byte.
	d.equal(os.WriteFile(d.path("data/filler"), make([]byte, 32<<20), 0o600) != nil, true)
	d.fails("publish small.toml", 1, "disk is nearly full")
	d.must(n.Process.Signal(syscall.SIGTERM))
	d.equal(n.end(), 0)

	// The spare lets it start, answer and remove.
	n = d.node("--cores 1").until("paused")
	d.equal(d.data("results small"), smallResults)
	d.data("remove doomed")
	d.equal(os.WriteFile(d.path("data/more"), make([]byte, 32<<20), 0o600) != nil, true)
	d.fails("remove small", 1, "the disk is full")
	d.must(n.Process.Signal(syscall.SIGTERM))
	d.equal(n.end(), 0)

	d.fails("node"+onLoopback, 1, "the disk is full")
	d.must(os.Remove(d.path("data/filler")))
	d.node("--cores 1")
	d.equal(d.data("results small"), smallResults)
	d.equal(strings.Count(d.data("projects"), "\n"), 2)
}

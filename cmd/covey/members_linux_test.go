package main

import (
	"os"
	"syscall"
	"testing"
)

func TestRevokeOnAFullDisk(t *testing.T) {
	d := newDesk(t)
	d.must(os.Mkdir(d.path("data"), 0o700))
	if err := syscall.Mount("tmpfs", d.path("data"), "tmpfs", 0, "size=128m"); err != nil && os.Getenv("CI") == "" {
		t.Skipf("needs the right to mount a small disk: %v", err)
	} else {
		d.must(err)
	}
	t.Cleanup(func() { d.must(syscall.Unmount(d.path("data"), syscall.MNT_DETACH)) })
	const founder, witness = " --dir data/founder", " --dir data/witness"
	d.node("--cores 0" + founder)
	worker := d.start("join - --cores 1 --dir worker"+onLoopback, d.data("invite --name Ada"+founder)).until("INFO started")
	d.start("join - --cores 0"+witness+onLoopback, d.data("invite"+founder)).until("INFO started")
	d.data("publish small.toml --set verify.quorum=1" + founder)
	d.data("results small --wait" + founder)
	d.data("results small --wait" + witness)

	// Another program takes the last byte, from both the node that revokes and the one that must hear.
	d.equal(os.WriteFile(d.path("data/filler"), make([]byte, 128<<20), 0o600) != nil, true)
	out, _ := d.run("doctor"+founder, 1)
	d.contains(out, "disk is nearly full", "covey remove")
	d.data("backup -o key" + founder)
	_, said := d.run("revoke Ada"+founder, 0)
	d.contains(said, "A second node has the revocation")
	worker.until("its invite was revoked")
	d.equal(d.data("results small"+witness), smallResults)
}

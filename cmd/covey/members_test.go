package main

import (
	"encoding/json"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/app/client"
)

func TestInvitesAreToldApart(t *testing.T) {
	d := newDesk(t)
	d.fails("invite --open --steward", 2, "not both")
	n := d.node("--cores 0")
	out, warning := d.run("invite --name class --count 1003", 0)
	d.contains(warning, "only on this device")
	tickets := strings.Fields(out)
	d.equal(len(tickets), 1003)
	d.must(n.Process.Kill())
	n.end()
	d.node("--cores 0")

	_, errs := d.run("revoke class", 2)
	d.contains(errs, "any of 1003 invites", `"class#2"`)
	d.fails("revoke clas", 1, `did you mean "class"?`)
	d.fails("revoke "+tickets[0][:200], 2, "damaged")
	_, errs = d.run("revoke class#1002", 0)
	d.contains(errs, `Revoked "class#1002"`, "No second node")
	_, errs = d.run("revoke "+tickets[1001], 0)
	d.contains(errs, `"class#1002"`, "already revoked")

	var all []client.Invite
	d.must(json.Unmarshal([]byte(d.data("invites --json")), &all))
	d.equal(len(all), 1004)
	d.equal(all[0].Role, "founder")
	for line, i := range all[1:] {
		if i.Number != line+1 || i.Revoked != (i.Number == 1002) || i.By != "founder" || i.Devices == nil {
			t.Fatalf("line %d is %+v", line+1, i)
		}
	}
	d.contains(d.data("invites"), "class#1003", "not seen", "revoked", "1 connected")
}

func TestBackupIsPrivateAndReplacesNothing(t *testing.T) {
	d := newDesk(t)
	d.fails("backup", 2, "-o FILE")
	d.fails("backup -o key", 1, "no node has run in data")
	d.equal(d.files(), "small.toml")

	d.contains(d.node("--cores 0").log, "covey backup -o FILE")
	d.fails("backup -o small.toml", 1, "replaces nothing")
	d.equal(d.read("small.toml"), smallProject)
	d.contains(d.data("doctor"), "has not been backed up")
	d.equal(strings.Contains(d.data("backup -o key --json"), "covey1"), false)
	d.equal(strings.HasPrefix(d.read("key"), "covey1"), true)
	d.equal(strings.Contains(d.data("doctor"), "backed up"), false)
	info, err := os.Stat(d.path("key"))
	d.must(err)
	d.equal(info.Mode().Perm() == 0o600 || runtime.GOOS == "windows", true)
}

func TestDoctorSaysWhatToDo(t *testing.T) {
	d := newDesk(t)
	sick := func(flags string, mentions ...string) {
		t.Helper()
		out, _ := d.run("doctor"+flags, 1)
		d.contains(out, mentions...)
	}
	sick("", "no node has run in data", "covey join TICKET")
	d.equal(d.files(), "small.toml")

	n := d.node("--cores 0")
	d.contains(d.data("doctor"), "covey invite", "only on loopback")
	ticket := d.data("invite")
	d.data("publish small.toml")
	sick("", `"small" waits for a device`)
	d.must(n.Process.Kill())
	n.end()
	sick(" --json", "no node is running in data", `"level": "problem"`)

	d.start("join - --dir guest"+onLoopback, ticket).until("INFO started")
	sick(" --dir guest", "no other member is within reach", "refused", "--peer")

	d.write("data/format", "covey 99\n")
	sick("", "upgrade Covey")
}

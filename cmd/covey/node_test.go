//go:build unix

package main

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/covey-mesh/covey/app/client"
)

func (d desk) info(flags string) (i client.Info) {
	d.Helper()
	d.must(json.Unmarshal([]byte(d.data("info --json"+flags)), &i))
	return i
}

func TestOneNode(t *testing.T) {
	d := newDesk(t)
	d.contains(d.node("--cores 1 --name first").log, "Founded a new mesh", "covey join")
	info, text := d.info(""), d.data("info")
	d.contains(text, "first", info.ID, info.API, info.Addrs[0])
	d.equal(strings.Contains(text, info.Token), false)
	d.equal(d.data("peers --json")+d.data("projects --json"), "[]\n[]\n")

	out, errs := d.run("publish small.toml", 0)
	d.contains(errs, "No second node")
	id := strings.TrimSuffix(out, "\n")
	d.equal(d.data("results "+id+" --wait -o out.csv"), "")
	d.equal(d.read("out.csv"), smallResults)
	_, errs = d.run("try small.toml", 0)
	_, digest, _ := strings.Cut(errs, "digest ")
	d.contains(d.data("status small"), id, "complete", "2 blocks ruled by the publisher", digest)
	d.contains(d.data("projects"), id, "100%")

	d.fails("status smal", 1, `did you mean "small"?`)
	d.fails("node"+onLoopback, 1, "data folder data is in use")
	d.equal(d.info("").API, info.API)
	d.data("remove small")
	d.fails("results "+id+" -o out.csv", 1, "removed")
	d.equal(d.read("out.csv"), smallResults)
}

func TestJoin(t *testing.T) {
	d := newDesk(t)
	founder := d.node("--cores 0")
	out, errs := d.run("invite --name Ada --count 2 --qr", 0)
	tickets := strings.Fields(out)
	d.equal(len(tickets), 2)
	d.contains(errs, "▀")
	d.fails("join "+tickets[0][:100]+tickets[0][101:]+" --dir other"+onLoopback, 2, "damaged")
	d.equal(d.files(), "data small.toml")

	// As PowerShell saves it.
	saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tickets[0] + "\r\n")
	d.must(err)
	joiner := d.start("join - --dir other --cores 0 --name second"+onLoopback, saved).until("INFO started")
	d.equal(strings.Contains(joiner.log, "Founded"), false)
	founder.until("INFO connected")
	d.contains(d.data("peers"), "second", "Ada", d.info(" --dir other").ID)
	_, errs = d.run("publish small.toml", 0)
	d.contains(errs, "may be switched off")
	d.fails("invite --dir other", 1, "invite")
	d.fails("cancel small --dir other", 1, "cannot cancel")

	id := strings.TrimSpace(d.data("publish small.toml"))
	_, errs = d.run("remove "+id, 0)
	d.contains(errs, "covey cancel "+id)
	d.data("cancel " + id)
	d.contains(d.data("status "+id+" --dir other"), "cancelled")

	// A volunteer who is cut off cannot invite, so it is told what else is missing.
	d.must(founder.Process.Signal(syscall.SIGTERM))
	joiner.until("INFO disconnected")
	_, errs = d.run("peers --dir other", 0)
	d.contains(errs, "No member is connected", "--peer")

	founder.end()
	d.must(joiner.Process.Signal(syscall.SIGTERM))
	joiner.end()
	d.fails("join "+tickets[1]+" --dir other"+onLoopback, 1, "under another invite")
	d.start("join "+tickets[0]+" --dir other"+onLoopback, "").until("no other member has answered")
}

func TestStalledProject(t *testing.T) {
	d := newDesk(t)
	n := d.node("--cores 0")
	d.data("publish small.toml")
	d.contains(d.data("status small"), "waiting for", "--cores 0")
	d.fails("results small", 1, "--wait", "--partial")
	d.fails("results small --wait -o absent/out.csv", 1, "cannot write")
	out, errs := d.run("results small --partial", 0)
	d.equal(out, "task,a,b,sum,error\n")
	d.contains(errs, "partial")

	waiter := d.start("results small --wait -o out.csv", "").until("waiting for: a device")
	d.contains(d.data("cancel small --json"), `"state": "cancelled"`)
	d.equal(waiter.end(), 1)
	d.contains(waiter.log, "cancelled")
	d.equal(strings.Count(waiter.log, "waiting for"), 1)

	// A waiting command does not hold up the node's end.
	d.data("publish small.toml")
	waiter = d.start("results small --wait -o out.csv", "").until("waiting for")
	d.must(n.Process.Signal(syscall.SIGTERM))
	d.equal(n.end(), 0)
	d.equal(waiter.end(), 1)
	d.contains(waiter.log, "the node is shutting down")
	d.equal(d.files(), "data small.toml")
	_, err := os.Stat(d.path("data/api.json"))
	d.equal(os.IsNotExist(err), true)
}

func TestKilledNode(t *testing.T) {
	d := newDesk(t)
	n := d.node("--cores 0")
	before := d.info("")
	d.must(n.Process.Kill())
	n.end()
	d.fails("info", 1, "no node is running in data")

	d.node("--cores 0 --dir other --api " + strings.TrimPrefix(before.API, "http://"))
	d.fails("info", 1, "no node is running in data")

	d.equal(strings.Contains(d.node("--cores 0").log, "Founded"), false)
	d.equal(d.info("").ID, before.ID)
}

//go:build unix

package main

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestTry(t *testing.T) {
	d := newDesk(t)
	out, errs := d.run("try small.toml", 0)
	d.equal(out, smallResults)
	d.contains(errs, "Computed 3 tasks in ", "\ndigest baf")

	out, errs = d.run("try small.toml --tasks 1-2 --cores 1 --set b=20", 0)
	d.equal(out, "task,a,b,sum,error\n1,2,20,22,\n2,3,20,23,\n")
	d.equal(strings.Contains(errs, "digest"), false)
	d.equal(d.data("try small.toml --tasks 2 --format jsonl"), `{"task":2,"input":{"a":3,"b":10},"output":{"sum":13}}`+"\n")

	d.write("cold.toml", "kernel = 'whitedwarf'\n[params]\ndensity = 1e7\ntemperature = 1\nvelocity = 1e8\n")
	_, errs = d.run("try cold.toml", 0)
	d.contains(errs, "1 task failed")
	d.equal(d.files(), "cold.toml small.toml")
}

func TestOutputFiles(t *testing.T) {
	d := newDesk(t)
	d.equal(d.data("try small.toml -o out.PARQUET"), "")
	d.equal(d.read("out.PARQUET")[:4], "PAR1")
	d.equal(d.data("try small.toml -o /dev/stdout"), smallResults)
	d.equal(d.data("try small.toml -o /dev/null"), "")

	// A link stays a link, and a private file private.
	d.write("old.txt", "old")
	d.must(os.Symlink("old.txt", d.path("link")))
	d.data("try small.toml -o link")
	d.equal(d.read("old.txt"), smallResults)
	info, err := os.Stat(d.path("old.txt"))
	d.must(err)
	d.equal(info.Mode(), os.FileMode(0o600))

	// As with "3>> old.txt".
	log, err := os.OpenFile(d.path("old.txt"), os.O_WRONLY|os.O_APPEND, 0)
	d.must(err)
	defer log.Close()
	cmd := d.command("try small.toml -o /dev/fd/3", "")
	cmd.ExtraFiles = []*os.File{log}
	d.must(cmd.Run())
	d.equal(d.read("old.txt"), smallResults+smallResults)
	d.equal(d.files(), "link old.txt out.PARQUET small.toml")
}

func TestFailedOutputLosesNothing(t *testing.T) {
	d := newDesk(t)
	d.write("endless.toml", "kernel = 'spin'\n[params]\ni = { from = 1, to = 1000000, step = 1 }\nrounds = 1000000000\n")
	d.fails("try endless.toml -o absent/out.csv", 1, "cannot write absent/out.csv")
	d.fails("try endless.toml -o .", 1, "directory")

	d.write("out.csv", "old")
	before := d.files()
	b := d.start("try endless.toml --cores 1 -o out.csv", "")
	// The file that tests the folder is gone at once. One that stays is the real one.
	for previous, poll := before, time.Tick(20*time.Millisecond); ; <-poll {
		now := d.files()
		if now != before && now == previous {
			break
		}
		previous = now
	}
	d.must(b.Process.Signal(syscall.SIGTERM))
	d.equal(b.end(), 1)
	d.equal(b.log, "covey: interrupted\n")
	d.equal(d.files(), before)
	d.equal(d.read("out.csv"), "old")
}

func TestTryKeepsItsOwnInputs(t *testing.T) {
	d := newDesk(t)
	d.write("covey.toml", "command = ['sh', 'model.sh']\ntable = 'cases.csv'\n")
	d.write("model.sh", "cat")
	d.write("cases.csv", "n\n1\n")
	d.must(os.Symlink("cases.csv", d.path("link.csv")))
	for _, name := range []string{"cases.csv", "link.csv", "model.sh"} {
		d.fails("try . -o "+name, 2, "a file that it names")
	}
	d.equal(d.read("cases.csv")+d.read("model.sh"), "n\n1\ncat")
}

func TestTryCleansUpWhenItsReaderLeaves(t *testing.T) {
	d, temp := newDesk(t), newDesk(t)
	cmd := d.command("try small.toml --set a={from=1,to=1000000} --set block_size=1000", "")
	var errs strings.Builder
	cmd.Env, cmd.Stderr = append(cmd.Env, "TMPDIR="+temp.dir), &errs
	out, err := cmd.StdoutPipe()
	d.must(err)
	d.must(cmd.Start())
	_, err = out.Read(make([]byte, 1))
	d.must(errors.Join(err, out.Close()))
	_ = cmd.Wait()
	d.equal(cmd.ProcessState.ExitCode(), 141)
	d.equal(errs.String(), "")
	d.equal(temp.files(), "small.toml")
}

func TestTryTasksOfASearch(t *testing.T) {
	d := newDesk(t)
	d.write("covey.toml", "kernel = 'sum'\n[search]\nminimize = 'sum'\nrounds = 2\n[search.params]\na = { from = 0, to = 1 }\n")
	d.contains(d.data("try . --tasks 79"), "\n79,")
	d.fails("try . --tasks 80", 2, "last task, 79")
}

func TestAForgottenRebuild(t *testing.T) {
	d := newDesk(t)
	d.write("covey.toml", "command = ['./model']\n[params]\nn = 1\n")
	d.write("model.f90", "")
	d.write("model", "#!/bin/sh\nexec cat\n")
	d.write("kernel.wasm", "")
	_, errs := d.run("try .", 0)
	d.equal(strings.Contains(errs, "Warning"), false)

	d.must(os.Chtimes(d.path("model.f90"), time.Time{}, time.Now().Add(time.Minute)))
	_, errs = d.run("try .", 0)
	d.contains(errs, `Warning: "model.f90" is newer than "model".`)
	_, errs = d.run("publish . --set kernel=kernel.wasm", 1)
	d.contains(errs, `Warning: "model.f90" is newer than "kernel.wasm".`)
}

func TestAKernelInPlaceOfItsProjectFile(t *testing.T) {
	d := newDesk(t)
	d.write("kernel.wasm", "\x00asm")
	d.fails("try kernel.wasm", 2, "not a project file", "covey.toml")
}

package main

import (
	"encoding/json"
	"net"
	"strings"
	"testing"
)

func TestMistakesChangeNothing(t *testing.T) {
	d := newDesk(t)
	d.write("bad.toml", "kernel = 'spin'\n[params]\nruonds = 1\n")
	for line, mention := range map[string]string{
		"status":                           "PROJECT is missing",
		"status a b":                       `unexpected argument "b"`,
		"results a --wiat":                 "did you mean --wait?",
		"info -json":                       "did you mean --json?",
		"info --dir=":                      "--dir",
		"kernels eular":                    `did you mean "euler"?`,
		"invite --count 0":                 "--count 0",
		"publish bad.toml":                 `bad.toml: line 3: "ruonds"`,
		"publish absent.toml":              "absent.toml",
		"publish small.toml --set nmae=x":  `"name"`,
		"results a --format parqet":        `did you mean "parquet"?`,
		"try bad.toml -o out.csv":          `did you mean "rounds"?`,
		"try small.toml -o out.json":       `did you mean "jsonl"?`,
		"try small.toml -o small.toml":     "the project file itself",
		"try small.toml --tasks 1-3":       "last task, 2",
		"try small.toml --tasks 2-1":       "backward",
		"try small.toml --tasks 1..2":      "like 0-99",
		"try small.toml --cores 0":         "--cores 0",
		"try small.toml --cores all":       "whole number",
		"node --cores -1" + onLoopback:     "--cores -1",
		"node --peer here" + onLoopback:    `--peer "here"`,
		"node" + onLoopback + " --api :80": "loopback",
		"join covey1aaaaaaaa" + onLoopback: "damaged",
		"join " + onLoopback:               "TICKET is missing",
		"join -" + onLoopback:              "no ticket",
	} {
		d.fails(line, 2, mention)
	}
	_, errs := d.run("stauts --json", 2)
	d.contains(errs, `"stauts"`, "status")

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	d.must(err)
	defer taken.Close()
	address := taken.Addr().String()
	multiaddress := "/ip4/" + strings.Replace(address, ":", "/tcp/", 1)
	d.fails("node"+onLoopback+" --api "+address, 1, address)
	d.fails("node --api 127.0.0.1:0 --listen "+multiaddress, 1, multiaddress)

	for _, line := range []string{"info", "peers --json", "invite", "publish small.toml", "status small", "results small -o out.csv"} {
		d.fails(line, 1, "no node is running in data: start one with `covey node`")
	}
	d.equal(d.files(), "bad.toml small.toml")
	d.equal(d.read("small.toml"), smallProject)
}

func TestHelpHasExamples(t *testing.T) {
	d := newDesk(t)
	commands := d.data("--help")
	for name := range strings.FieldsSeq("node join invite info peers projects kernels try publish status results cancel remove") {
		d.contains(commands, "\n  "+name+" ")
		d.contains(d.data(name+" --help"), "Examples:\n  covey "+name)
	}
	d.equal(strings.Contains(commands, runnerArgument), false)
}

func TestKernels(t *testing.T) {
	d := newDesk(t)
	d.contains(d.data("kernels"), "euler ", "spin ", "sum ", "whitedwarf ")
	d.contains(d.data("kernels whitedwarf"), "density", "g/cm^3", "0.5", "outcome")
	var all []struct{ Name string }
	d.must(json.Unmarshal([]byte(d.data("kernels --json")), &all))
	d.equal(all[0].Name, "euler")
	d.must(json.Unmarshal([]byte(d.data("kernels spin --json")), &all[0]))
	d.equal(all[0].Name, "spin")
}

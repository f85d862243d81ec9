package main

import (
	"strings"
	"testing"
)

func TestExportAndVerifyOnALoneNode(t *testing.T) {
	d := newDesk(t)
	d.node("--cores 1")
	d.data("publish small.toml")
	d.equal(d.data("results small --wait"), smallResults)
	d.equal(d.data("export small -o s.car"), "")
	d.equal(d.data("export small"), d.read("s.car"))
	d.contains(d.data("verify s.car --recompute 1%"), "2 blocks ruled by the publisher alone", "1 of 2 blocks on this device", `"founder"`)
	results, report := d.run("verify s.car --format csv", 0)
	d.equal(results, smallResults)
	d.contains(report, "digest")
	d.equal(strings.Contains(report, "by a quorum"), false)

	for line, mention := range map[string]string{
		"verify":                                  "FILE is missing",
		"verify .":                                "not a plain file",
		"verify s.car --project=":                 "--project is empty",
		"verify s.car --recompute 0":              "a share like 5%",
		"verify s.car --recompute 0.05":           "a share like 5%",
		"verify s.car --recompute 101%":           "a share like 5%",
		"verify s.car --recompute 1 --trust me":   "not a node's ID",
		"verify s.car --recompute all --cores -1": "--cores -1",
		"verify s.car -o s.car":                   "the export itself",
		"verify s.car -o - --json":                "both go to standard output",
	} {
		d.fails(line, 2, mention)
	}
	for line, mention := range map[string]string{
		"verify absent.car":                "cannot read absent.car",
		"verify small.toml":                "not a Covey export",
		"verify s.car --mesh abc -o r.csv": "not the one expected",
		"verify s.car --reduced -o r.csv":  "[reduce]",
		"export large -o l.car":            "no project",
		"export small -o absent/s.car":     "cannot write absent/s.car",
	} {
		d.fails(line, 1, mention)
	}
	d.equal(d.files(), "data s.car small.toml")
}

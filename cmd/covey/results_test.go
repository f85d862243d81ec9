//go:build unix

package main

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"os"
	"strings"
	"testing"
)

// tilesDesk has a project whose tasks 0 and 2 give a tile of one pixel, and whose task 1 fails.
func tilesDesk(t *testing.T) (d desk, tile string) {
	d = newDesk(t)
	var file bytes.Buffer
	d.must(png.Encode(&file, image.NewGray(image.Rect(0, 0, 1, 1))))
	d.write("tiles.toml", "name = 'tiles'\ncommand = ['sh', 'tiles.sh']\nfiles = ['tiles.sh']\nblock_size = 1\n[params]\nx = [0, 1, 2]\n"+
		"[reduce]\nmean = 'x'\nstitch = { of = 'tile', x = 'x', y = 'y' }\n")
	d.write("tiles.sh", `read line; case $line in *1*) printf 'first\n\tsecond \033[2J\n' >&2; exit 3;; esac
echo '{"tile": {"name": "t.png", "base64": "`+base64.StdEncoding.EncodeToString(file.Bytes())+`"}, "y": 0}'`)
	return d, file.String()
}

const tilesFailure = "1 task failed.\n\ntask 1\n  input   {\"x\":1}\n  error   the kernel exited with status 3\n  stderr  first\n              second \\u001b[2J\n"

func TestFilesFailuresAndReducedResults(t *testing.T) {
	for _, command := range []string{"try tiles.toml", "results tiles --wait"} {
		d, tile := tilesDesk(t)
		if command != "try tiles.toml" {
			d.node("--cores 1")
			d.run("publish tiles.toml", 0)
		}
		out, errs := d.run(command, 0)
		d.contains(out, "\n0,0,files/0-t.png,0,\n")
		d.contains(errs, "2 files, not saved: add -o FILE or --files DIR", tilesFailure)

		// The user's own file stays, and so does the one behind a link in the way.
		d.must(os.MkdirAll(d.path("run/out_files"), 0o700))
		d.write("run/out_files/mine", "mine")
		d.must(os.Symlink("mine", d.path("run/out_files/0-t.png")))
		_, errs = d.run(command+" -o run/out.csv", 0)
		d.contains(errs, "Saved 2 files in run/out_files")
		d.contains(d.read("run/out.csv"), ",out_files/2-t.png,")
		d.equal(d.read("run/out_files/0-t.png")+d.read("run/out_files/2-t.png")+d.read("run/out_files/mine"), tile+tile+"mine")

		d.run(command+" --reduced -o run/sum.csv --files a/b", 0)
		d.equal(d.read("run/sum.csv"), "tasks,failed,x_mean,x_count,x_missing,x_nan,tile_stitched,tile_tiles\n3,1,1,2,0,0,../a/b/0-stitched.png,2\n")
		d.run(command+" -o whole.png", 0)
		d.equal(d.read("whole.png"), d.read("a/b/0-stitched.png"))
		picture, err := png.Decode(strings.NewReader(d.read("whole.png")))
		d.must(err)
		d.equal(picture.Bounds(), image.Rect(0, 0, 3, 1))
		d.equal(strings.Contains(d.files(), "whole_files"), false)
		d.fails(command+" --files tiles.sh", 2, "not a folder")

		if command != "try tiles.toml" {
			d.equal(d.data("failures tiles"), tilesFailure)
			d.contains(d.data("failures tiles --json"), `"failed_tasks": 1`, `second \u001b[2J`)
			d.fails("failures tiles --limit 0", 2, "--limit")
		}
	}
}

func TestAHaltedProjectShowsItsFailures(t *testing.T) {
	d := newDesk(t)
	d.write("bad.toml", "name = 'bad'\ncommand = ['sed', '-f', 'bad.sed']\nfiles = ['bad.sed']\nblock_size = 50\n[params]\nx = { from = 1, to = 100000 }\n")
	d.write("bad.sed", `s/.*/{"error": "no good"}/`+"\n")
	d.node("--cores 1")
	d.run("publish bad.toml", 0)
	out, errs := d.run("results bad --wait", 1)
	d.equal(out, "")
	d.contains(errs, "  error   no good\n", "That is 3 of ", "`covey failures ", "is halted")
	d.equal(strings.Count(d.data("failures bad --limit 7"), "no good"), 7)
}

func TestNothingToReduce(t *testing.T) {
	d := newDesk(t)
	d.fails("try small.toml --reduced", 1, "no [reduce]")
	d.fails("try small.toml -o small.png", 1, "no picture")
	d.equal(d.files(), "small.toml")
}

package e2e

import (
	"image/color"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/docs/examples"
)

// demoRun is a demo with a working folder and a temporary folder of its own.
type demoRun struct {
	scene
	*localmesh.Process
	dir, temp string
}

func (s scene) demo(flags ...string) demoRun {
	s.Helper()
	d := demoRun{scene: s, dir: s.TempDir(), temp: s.TempDir()}
	cmd := exec.Command(binary, append([]string{"demo"}, flags...)...)
	cmd.Dir, cmd.Env = d.dir, append(os.Environ(), "TMPDIR="+d.temp)
	var err error
	d.Process, err = localmesh.Start(cmd)
	check(s, err)
	s.Cleanup(d.Kill)
	return d
}

// processes counts the demo and all below it, which inherit its temporary folder.
func (d demoRun) processes() (count int) {
	all, err := procfs.AllProcs()
	check(d, err)
	for _, p := range all {
		if env, _ := p.Environ(); slices.Contains(env, "TMPDIR="+d.temp) {
			count++
		}
	}
	return count
}

func (d demoRun) leftNothing() {
	d.Helper()
	files, err := os.ReadDir(d.temp)
	check(d, err)
	if count := d.processes(); count > 0 || len(files) > 0 {
		d.Errorf("the demo left %d processes, and the files %v", count, files)
	}
}

func TestDemo(t *testing.T) {
	needLinux(t)
	s := newScene(t)
	d := s.demo()
	check(t, d.Wait(s.ctx))
	d.leftNothing()
	for _, words := range []string{"Switched the publisher off", "held leases", "The 2 survivors report one digest"} {
		if !strings.Contains(d.Stderr(), words) {
			t.Errorf("the demo does not say %q:\n%s", words, d.Stderr())
		}
	}
	csv, err := os.ReadFile(filepath.Join(d.dir, "covey-demo", "whitedwarf.csv"))
	check(t, err)
	if string(csv) != s.try(examples.WhiteDwarf)+"\n" {
		t.Error("the CSV differs from that of covey try")
	}

	// Each outcome's share of the picture's regions is its share of the results.
	f, err := os.Open(filepath.Join(d.dir, "covey-demo", "whitedwarf.png"))
	check(t, err)
	defer f.Close()
	picture, err := png.Decode(f)
	check(t, err)
	pixels := map[color.Color]float64{}
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			pixels[picture.At(x, y)]++
		}
	}
	colors := map[string]color.RGBA{"Ia-like": {0x00, 0x44, 0x88, 0xff}, "Iax-like": {0xe6, 0x9f, 0x00, 0xff}, "no ignition": {0xe9, 0xec, 0xf0, 0xff}}
	var total float64
	for _, c := range colors {
		total += pixels[c]
	}
	for outcome, c := range colors {
		want := float64(strings.Count(string(csv), ","+outcome+",")) / float64(strings.Count(string(csv), "\n")-1)
		if got := pixels[c] / total; !(got > 0.05 && got > want-0.01 && got < want+0.01) {
			t.Errorf("%s has %.3f of the picture, and %.3f of the results", outcome, got, want)
		}
	}
}

func TestStoppedDemoLeavesNoProcess(t *testing.T) {
	needLinux(t)
	s := newScene(t)
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		d := s.demo()
		// Four nodes and a runner, besides the demo itself.
		check(t, localmesh.Until(s.ctx, func() (bool, error) { return d.processes() > 5, nil }))
		check(t, d.Signal(signal))
		err := d.Wait(s.ctx)
		if signal == os.Kill {
			check(t, localmesh.Until(s.ctx, func() (bool, error) { return d.processes() == 0, nil }))
		} else if d.leftNothing(); err == nil || !strings.Contains(err.Error(), "covey: interrupted") {
			t.Errorf("after an interrupt, the demo's error is %v", err)
		}
	}
}

func TestDemoRefusesBadFlags(t *testing.T) {
	needLinux(t)
	s := newScene(t)
	for words, flags := range map[string][]string{
		"exit status 2: covey: --nodes 3 is fewer than 4":  {"--nodes", "3"},
		"exit status 2: covey: --nodes 17 is more than 16": {"--nodes", "17"},
		"exit status 1: covey: cannot make folder":         {"-o", s.file("")},
	} {
		d := s.demo(flags...)
		if err := d.Wait(s.ctx); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("demo %v: got error %v, want one with %q", flags, err, words)
		}
		d.leftNothing()
	}
}

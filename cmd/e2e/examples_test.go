package e2e

import (
	"encoding/json"
	"image"
	"image/color"
	"image/png"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func (w walkthrough) near(what string, got, want, within float64) {
	w.Helper()
	if !(math.Abs(got-want) <= within) {
		w.Errorf("%s is %v, want %v within %g", what, got, want, within)
	}
}

func TestExampleE(t *testing.T) {
	w := newWalkthrough(t)
	row := w.rows(w.follow("Monte Carlo e"), 1)[0]
	// The count of draws in one trial has the variance 3e - e².
	standardError := math.Sqrt((3*math.E - math.E*math.E) / 1e8)
	w.near("e", w.number(row["estimate_mean"]), math.E, 2*standardError)
	w.near("its standard error", w.number(row["estimate_deviation"])/math.Sqrt(w.number(row["estimate_count"])), standardError, standardError/10)
}

func TestExampleSentiment(t *testing.T) {
	w := newWalkthrough(t)
	topics := w.rows(w.follow("Sentiment"), 4)
	reviews := w.rows(w.read("sentiment/reviews.csv"), 24)
	agreed, means := 0, map[string]float64{}
	for i, row := range w.rows(w.read("scores.csv"), len(reviews)) {
		review, sum := reviews[i], 0.0
		for line := range strings.Lines(w.read("sentiment/model.txt")) {
			fields := strings.Fields(line)
			words := regexp.MustCompile(`(?i)\b(not |never )?(` + strings.Join(fields[1:], "|") + `)\b`)
			for _, match := range words.FindAllStringSubmatch(review["text"], -1) {
				sum += w.number(fields[0]) * map[bool]float64{true: 1, false: -1}[match[1] == ""]
			}
		}
		want := (1 + math.Tanh(sum/2)) / 2
		w.near(review["text"], w.number(row["positive"]), want, 1e-14)
		means[review["topic"]] += want / 6
		if (want > 0.5) == (review["label"] == "positive") {
			agreed++
		}
		for name, cell := range review {
			if row[name] != cell {
				t.Errorf("the %s %q became %q", name, cell, row[name])
			}
		}
	}
	if agreed != 23 {
		t.Errorf("%d scores agree with their labels, and the README says 23", agreed)
	}
	for _, row := range topics {
		w.near("the mean of "+row["topic"], w.number(row["positive_mean"]), means[row["topic"]], 1e-14)
	}
}

func (w walkthrough) picture(name string) image.Image {
	w.Helper()
	picture, err := png.Decode(strings.NewReader(w.read(name)))
	check(w, err)
	return picture
}

func TestExampleImageFilter(t *testing.T) {
	w := newWalkthrough(t)
	w.follow("Image filter")
	whole, stitched := w.picture("../whitedwarf.png"), w.picture("edges.png")
	size := whole.Bounds().Size()
	if stitched.Bounds() != whole.Bounds() {
		t.Fatalf("the picture is %v, want %v", stitched.Bounds(), whole.Bounds())
	}
	gray := func(x, y int) uint8 {
		return color.GrayModel.Convert(whole.At(min(max(x, 0), size.X-1), min(max(y, 0), size.Y-1))).(color.Gray).Y
	}
	for y := range size.Y {
		for x := range size.X {
			darkest, lightest := gray(x, y), uint8(0)
			for i := range 9 {
				shade := gray(x+i%3-1, y+i/3-1)
				darkest, lightest = min(darkest, shade), max(lightest, shade)
			}
			want := color.RGBAModel.Convert(color.Gray{Y: 255 - (lightest - darkest)})
			if got := color.RGBAModel.Convert(stitched.At(x, y)); got != want {
				t.Fatalf("the pixel at %d, %d is %v, want %v", x, y, got, want)
			}
		}
	}
}

// folderWithNumPy finds a python3 that has it. Debian's package serves only Debian's own, which may not be first.
func folderWithNumPy(t *testing.T) string {
	for _, folder := range append([]string{"/usr/bin"}, filepath.SplitList(os.Getenv("PATH"))...) {
		if exec.Command(filepath.Join(folder, "python3"), "-c", "import numpy").Run() == nil {
			// A folder of its own leaves the rest of PATH in its order.
			own := t.TempDir()
			check(t, os.WriteFile(filepath.Join(own, "python3"), []byte("#!/bin/sh\nexec '"+folder+"/python3' \"$@\"\n"), 0o700))
			return own
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatal("CI needs NumPy, from the package python3-numpy")
	}
	t.Skip("needs NumPy, from the package python3-numpy")
	return ""
}

func TestExampleNumPy(t *testing.T) {
	w := newWalkthrough(t, folderWithNumPy(t))
	w.follow("NumPy model")
	levels := 0
	for line := range strings.Lines(w.read("levels.jsonl")) {
		var task struct {
			Input  struct{ Depth, Width float64 }
			Output struct{ Energies []float64 }
		}
		check(t, json.Unmarshal([]byte(line), &task))
		for n, got := range task.Output.Energies {
			// Morse's exact solution.
			harmonic := (float64(n) + 0.5) * math.Sqrt(2*task.Input.Depth) / task.Input.Width
			want := harmonic - harmonic*harmonic/(4*task.Input.Depth)
			w.near("a level of "+line, got, want, 1e-7*want)
			w.near("the level in 8 digits", w.number(strconv.FormatFloat(got, 'g', 8, 64)), got, 0)
			levels++
		}
	}
	if levels != 27*4 {
		t.Errorf("got %d levels, want 4 for each of 27 tasks", levels)
	}
}

// The README's temperature solves the shock conditions at 5e8 cm/s on Timmes' exact
// equation of state with the Coulomb term, as in the tests of kernels/whitedwarf.
func TestExampleFit(t *testing.T) {
	w := newWalkthrough(t)
	w.near("the velocity", w.number(w.rows(w.follow("Fit"), 1)[0]["velocity"]), 5e8, 0.001*5e8)
}

func TestExampleBoundary(t *testing.T) {
	w := newWalkthrough(t)
	w.follow("Boundary")
	const side, tasks, nextToBoundary = 129, 892, 381
	grid := w.rows(w.try(`kernel = "whitedwarf"
		[params]
		temperature = { from = 1e8, to = 2e9, count = 129, log = true }
		velocity = { from = 5e7, to = 1e9, count = 129, log = true }
		density = 1e7`), side*side)
	if took := len(w.rows(w.read("all.csv"), tasks)); 10*took > len(grid) {
		t.Errorf("it took %d tasks, and the full grid %d", took, len(grid))
	}
	point := func(row map[string]string) string { return row["temperature"] + " " + row["velocity"] }
	got, want := map[string]string{}, map[string]string{}
	for _, row := range w.rows(w.read("boundary.csv"), nextToBoundary) {
		got[point(row)] = row["outcome"]
	}
	compare := func(a, b map[string]string) {
		if a["outcome"] != b["outcome"] {
			want[point(a)], want[point(b)] = a["outcome"], b["outcome"]
		}
	}
	for i := range side {
		for j := range side - 1 {
			compare(grid[i*side+j], grid[i*side+j+1])
			compare(grid[j*side+i], grid[(j+1)*side+i])
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the %d tasks next to the boundary are not the full grid's %d", len(got), len(want))
	}
}

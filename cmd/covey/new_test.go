package main

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func (d desk) need(program string, found bool) {
	if !found && os.Getenv("CI") != "" {
		d.Fatalf("CI needs %s", program)
	} else if !found {
		d.Skipf("needs %s", program)
	}
}

// rustForWASI rewrites a command for a compiler that has the target, under either of its names.
func (d desk) rustForWASI(command string) string {
	for _, rustc := range []string{"rustc", "/usr/bin/rustc"} {
		for _, target := range []string{"wasm32-wasip1", "wasm32-wasi"} {
			libraries, _ := exec.Command(rustc, "--print", "target-libdir", "--target", target).Output()
			if _, err := os.Stat(strings.TrimSpace(string(libraries))); err == nil {
				return strings.NewReplacer("rustc", rustc, "wasm32-wasip1", target).Replace(command)
			}
		}
	}
	d.need("rustc with the target wasm32-wasip1", false)
	return ""
}

// TestNewProjectsWork runs the commands that new prints, as far as they need no node.
func TestNewProjectsWork(t *testing.T) {
	for lang, tool := range map[string]string{"go": "go", "c": "wasm-ld", "rust": "rustc", "python": "python3", "fortran": "gfortran"} {
		t.Run(lang, func(t *testing.T) {
			d := newDesk(t)
			_, err := exec.LookPath(tool)
			d.need(tool, err == nil)
			printed := d.data("new Ada's/ball --lang " + lang)
			d.contains(printed, "covey publish covey.toml", "covey results ball --wait")
			d.equal(strings.Contains(printed, "--trust"), lang == "python" || lang == "fortran")
			var script []string
			for i, m := range regexp.MustCompile(`(?m)^    (.*)`).FindAllStringSubmatch(printed, -1) {
				if i > 0 {
					d.contains(d.read("Ada's/ball/covey.toml"), m[1])
				}
				if strings.HasPrefix(m[1], "rustc") {
					script = append(script, d.rustForWASI(m[1]))
				} else if strings.HasPrefix(m[1], "covey try") {
					script = append(script, m[1]+" --format jsonl", m[1]+" --set speed=1 --set angle=-1 --format jsonl")
				} else if !strings.HasPrefix(m[1], "covey") {
					script = append(script, m[1])
				}
			}
			bin := t.TempDir()
			d.must(os.Symlink(builtProgram, filepath.Join(bin, "covey")))
			if lang == "python" { // a version manager's wrapper would take most of the time
				d.must(os.Symlink(d.ask("python3", "-c", "import sys; print(sys.executable)"), filepath.Join(bin, "python3")))
			}
			var stderr strings.Builder
			sh := exec.CommandContext(t.Context(), "sh", "-ec", strings.Join(script, "\n"))
			sh.Dir, sh.Stderr = d.dir, &stderr
			sh.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "COVEY_DIR="+d.path("data"), "XDG_CACHE_HOME="+d.path("cache"),
				"GOCACHE="+d.ask("go", "env", "GOCACHE"), "GOPROXY=off", "GOFLAGS=", "GOMODCACHE="+d.path("modules"), "GOTOOLCHAIN=local")
			results, err := sh.Output()
			if err != nil || strings.Contains(stderr.String(), "warning") {
				t.Fatalf("%s\n%v: %s", sh, err, &stderr)
			}
			d.checkThrows(strings.Split(strings.TrimSpace(string(results)), "\n"))
		})
	}
}

// ask returns the path that a program prints.
func (d desk) ask(program string, args ...string) string {
	path, err := exec.Command(program, args...).Output()
	d.must(err)
	return strings.TrimSpace(string(path))
}

// checkThrows holds 15 rows to the range v² sin 2θ / g, and the next to an error.
func (d desk) checkThrows(rows []string) {
	d.equal(len(rows), 16)
	for i, row := range rows {
		var r struct {
			Input, Output map[string]float64
			Error         string
		}
		d.must(json.Unmarshal([]byte(row), &r))
		speed, angle := r.Input["speed"], r.Input["angle"]*math.Pi/180
		if i == 15 {
			d.equal(r.Error, "the ball is thrown into the ground")
		} else if want := speed * speed * math.Sin(2*angle) / 9.81; !(math.Abs(r.Output["distance"]/want-1) < 1e-14) {
			d.Errorf("%s: want the distance %v", row, want)
		}
	}
}

func TestNewOverwritesNothing(t *testing.T) {
	d := newDesk(t)
	d.write("kernel.py", "mine")
	d.fails("new . --lang python", 1, "kernel.py", "nothing was written")
	d.fails("new small.toml --lang c", 1, "small.toml")
	d.fails("new ball", 2, "--lang", "fortran")
	d.fails("new ball --lang pyton", 2, `did you mean "python"?`)
	d.fails("new --lang go", 2, "DIR is missing")
	d.equal(d.files(), "kernel.py small.toml")
	d.equal(d.read("kernel.py"), "mine")
	d.equal(strings.Contains(d.data("new . --lang C"), "cd "), false)
	d.equal(d.files(), "covey.h covey.toml kernel.c kernel.py small.toml")
}

package e2e

import (
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

// walkthrough follows docs/examples/README.md, in a copy of its folder.
type walkthrough struct {
	scene
	dir string
}

// newWalkthrough puts covey, and then any further folders, at the front of PATH.
func newWalkthrough(t *testing.T, path ...string) walkthrough {
	s, root := newScene(t), t.TempDir()
	check(t, os.CopyFS(filepath.Join(root, "docs"), os.DirFS("../../docs")))
	check(t, os.CopyFS(filepath.Join(root, "kernels/sdk"), os.DirFS("../../kernels/sdk")))
	goMod := "module " + strings.TrimSuffix(module, "/") + "\ngo 1.24\n"
	check(t, os.WriteFile(filepath.Join(root, "go.mod"), []byte(goMod), 0o600))
	goCache, err := localmesh.Output(s.ctx, exec.Command("go", "env", "GOCACHE"))
	check(t, err)
	path = append(append([]string{filepath.Dir(binary)}, path...), os.Getenv("PATH"))
	s.mesh.Env = []string{
		"PATH=" + strings.Join(path, string(os.PathListSeparator)),
		"XDG_CACHE_HOME=" + filepath.Join(root, "cache"), "GOCACHE=" + goCache,
	}
	return walkthrough{s, filepath.Join(root, "docs/examples")}
}

// follow runs the commands under a heading, and returns what the last one prints.
// The publisher is killed once it has published, and only then do two volunteers get
// their cores. They must end with the digest that covey try gives.
func (w walkthrough) follow(heading string) (printed string) {
	w.Helper()
	block := regexp.MustCompile("(?s)\n## " + heading + "\n.*?```sh\n(.*?)\n```").FindStringSubmatch(w.read("README.md"))
	if block == nil {
		w.Fatalf("the README has no commands under %q", heading)
	}
	n, _ := w.gather(0)
	publisher := w.id(n)
	volunteers := []*device{w.join("a", w.invite(n), 0), w.join("b", w.invite(n), 0)}
	check(w, localmesh.AwaitPeers(w.ctx, volunteers, 2))

	var id, digest string
	for _, command := range strings.Split(block[1], "\n") {
		printed = w.shell(n, command)
		if project, ok := strings.CutPrefix(command, "covey publish "); ok {
			id = printed
			n.Kill()
			for _, n = range volunteers {
				check(w, n.Restart(w.ctx, 1, "--trust", publisher))
			}
			_, digest, _ = strings.Cut(w.shell(n, "covey try "+project+" 2>&1 >/dev/null"), "digest ")
		}
	}
	for _, n := range volunteers {
		if s := w.await(n, id, completed); s.Digest != digest || s.FailedTasks+s.Ruled+s.Mismatched > 0 {
			w.Fatalf("covey try gives the digest %q, and %s the status %+v", digest, n.Name, s)
		}
	}
	return printed
}

func (w walkthrough) shell(n *device, command string) string {
	w.Helper()
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Env = w.dir, n.Environ()
	printed, err := localmesh.Output(w.ctx, cmd)
	check(w, err)
	return printed
}

func (w walkthrough) read(name string) string {
	w.Helper()
	text, err := os.ReadFile(filepath.Join(w.dir, name))
	check(w, err)
	return string(text)
}

// rows reads a CSV table, which must have so many of them.
func (w walkthrough) rows(table string, want int) (rows []map[string]string) {
	w.Helper()
	lines, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	check(w, err)
	if len(lines) != 1+want {
		w.Fatalf("got %d lines, want a header and %d rows:\n%.500s", len(lines), want, table)
	}
	for _, cells := range lines[1:] {
		row := map[string]string{}
		for i, name := range lines[0] {
			row[name] = cells[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func (w walkthrough) number(cell string) float64 {
	w.Helper()
	x, err := strconv.ParseFloat(cell, 64)
	check(w, err)
	return x
}

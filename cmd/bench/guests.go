package main

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

//go:embed testdata
var guests embed.FS

// guest makes a kernel as a user does, once: it runs `covey new`, puts the source
// from testdata in place of the example, and builds it with the command that was
// printed. Its folder is beside the project file, and has its name.
func (b *bench) guest(name, lang string) error {
	dir := filepath.Join(b.scratch, name)
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	printed, err := localmesh.Output(b.ctx, exec.Command(b.binary, "new", dir, "--lang", lang))
	if err != nil {
		return err
	}
	sources, err := fs.Glob(guests, "testdata/"+name+"/*")
	if err != nil {
		return err
	}
	source, err := guests.ReadFile(sources[0])
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, filepath.Base(sources[0])), source, 0o600); err != nil {
		return err
	}
	var script []string
	for _, command := range regexp.MustCompile(`(?m)^    (.*)`).FindAllStringSubmatch(printed, -1) {
		if !strings.HasPrefix(command[1], "covey ") {
			script = append(script, command[1])
		}
	}
	_, err = localmesh.Output(b.ctx, exec.Command("sh", "-ec", strings.Join(script, "\n")))
	return err
}

// module makes a guest, and returns the line of a project file that names it.
func (b *bench) module(name, lang string) (string, error) {
	return fmt.Sprintf("kernel = '%s/kernel.wasm'\n", name), b.guest(name, lang)
}

// pythonCommand is like module. It names the interpreter itself, since a version
// manager's wrapper would take longer to start than a block takes to run.
func (b *bench) pythonCommand() (string, error) {
	interpreter, err := localmesh.Output(b.ctx, exec.Command(b.python, "-c", "import sys; print(sys.executable)"))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("command = [%q, 'python/kernel.py']\nfiles = ['python/covey.py']\n", interpreter), b.guest("python", "python")
}

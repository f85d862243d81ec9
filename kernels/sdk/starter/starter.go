// Package starter holds the working projects that `covey new` writes.
package starter

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"runtime"
	"strings"

	"github.com/covey-mesh/covey/kernels/sdk"
)

//go:embed _templates
var templates embed.FS

// Step is something to do next, in the project's folder.
type Step struct {
	Say      string
	Commands []string
}

// Project is a kernel with its project file.
type Project struct {
	// Files maps names, with slashes, to contents.
	Files map[string][]byte
	Steps []Step
}

// Languages are those that New knows.
func Languages() []string { return []string{"go", "c", "rust", "python", "fortran"} }

type language struct {
	// source is the file to edit, and hint goes with the command that builds it.
	source, build, hint string
	// command is the project file's keys for one, or empty for a module.
	command string
}

func languageNamed(name string) language {
	switch name {
	case "go":
		// Without paths and commits in it, the same source gives the same module, as --reuse needs.
		const build = "go build -trimpath -buildvcs=false -o kernel.wasm"
		if runtime.GOOS == "windows" {
			return language{source: "main.go", build: `cmd /c "set GOOS=wasip1&& set GOARCH=wasm&& ` + build + `"`, hint: "Go 1.24 or later"}
		}
		return language{source: "main.go", build: "GOOS=wasip1 GOARCH=wasm " + build, hint: "Go 1.24 or later"}
	case "c":
		// The default stack is 64 KiB, and overflows into the program's data without a trap.
		return language{source: "kernel.c", hint: "clang, lld and wasi-libc",
			build: "clang --target=wasm32-wasi -O2 -msimd128 -Wl,--stack-first,-z,stack-size=8388608 kernel.c -o kernel.wasm"}
	case "rust":
		return language{source: "kernel.rs", hint: "`rustup target add wasm32-wasip1`; before Rust 1.78, write wasm32-wasi",
			build: "rustc --edition 2021 --target wasm32-wasip1 -O -C strip=debuginfo kernel.rs -o kernel.wasm"}
	case "python":
		return language{source: "kernel.py", command: `command = ["python3", "kernel.py"]` + "\n" + `files = ["kernel.py", "covey.py"]`}
	}
	static := " -static" // so that volunteers need no Fortran
	if runtime.GOOS == "darwin" {
		static = " -static-libgfortran"
	}
	return language{source: "kernel.f90", hint: "gfortran", build: "gfortran -O2" + static + " covey.f90 kernel.f90 -o kernel.exe",
		command: `command = ["./kernel.exe"]` + "\n" + `files = ["kernel.exe"]`}
}

func (l language) steps(name string) []Step {
	try := Step{"Edit " + l.source + " and covey.toml, and try them on this device", []string{"covey try covey.toml"}}
	steps := []Step{try}
	if l.build != "" {
		steps = []Step{
			{"Edit " + l.source + " and covey.toml, and build (needs " + l.hint + ")", []string{l.build}},
			{"Try it on this device", try.Commands},
		}
	}
	if l.command != "" {
		steps = append(steps, Step{"A command has no sandbox, so each volunteer must trust the id that your `covey info` shows",
			[]string{"covey node --trust YOUR_ID"}})
	}
	return append(steps, Step{"With `covey node` running, publish it and get the verified results",
		[]string{"covey publish covey.toml", "covey results " + name + " --wait -o results.csv"}})
}

const projectFile = `
name = "%s"
description = "How far does a ball fly?"
%s

[params] # every combination is a task
speed = [10.0, 20.0, 30.0]
angle = { from = 15.0, to = 75.0, step = 15.0 }

[verify]
quorum = 2 # voters that must agree on each result
%s
# [limits] # for each task
# time = "10m"
# memory = "1GiB"
`

func (l language) projectFile(name string, steps []Step) (file []byte) {
	for _, step := range steps {
		file = fmt.Appendf(file, "# %s:\n#     %s\n", step.Say, strings.Join(step.Commands, "\n#     "))
	}
	if l.command == "" {
		return fmt.Appendf(file, projectFile, name, `kernel = "kernel.wasm"`, "")
	}
	return fmt.Appendf(file, projectFile, name, l.command, "# digits = 10 # rounds the outputs, if devices differ in the last bits\n")
}

// New returns a project in one of Languages, named after its folder.
func New(lang, folder string) (*Project, error) {
	l, name := languageNamed(lang), plainName(folder)
	p := &Project{Files: map[string][]byte{}, Steps: l.steps(name)}
	p.Files["covey.toml"] = l.projectFile(name, p.Steps)
	err := p.add(templates, "_templates/"+lang+"/*", ".")
	switch lang {
	case "go":
		const module, version = "github.com/covey-mesh/covey/kernels/sdk", "\n\ngo 1.24\n"
		p.Files["go.mod"] = []byte("module kernel" + version + "\nrequire " + module + " v0.0.0\n\nreplace " + module + " => ./sdk\n")
		p.Files["sdk/go.mod"] = []byte("module " + module + version)
		err = errors.Join(err, p.add(sdk.Source, "*.go", "sdk"))
	case "c":
		err = errors.Join(err, p.add(sdk.Source, "c/covey.h", "."))
	}
	return p, err
}

func (p *Project) add(from fs.FS, pattern, folder string) error {
	names, err := fs.Glob(from, pattern)
	for i := 0; i < len(names) && err == nil; i++ {
		p.Files[path.Join(folder, path.Base(names[i]))], err = fs.ReadFile(from, names[i])
	}
	return err
}

// plainName returns a name that needs no quotes in a shell, and no escapes in TOML.
func plainName(folder string) string {
	words := regexp.MustCompile(`[\pL\pN_]+`).FindAllString(folder, -1)
	if name := strings.Join(words, "-"); name != "" && len(name) <= 64 {
		return name
	}
	return "kernel"
}

package project

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/covey-mesh/covey/kernels"
)

// findKernel returns the built-in kernel that v names, if any, and the names of them all.
func findKernel(v *value, available []*kernels.Kernel) (found *kernels.Kernel, names []string) {
	for _, k := range available {
		names = append(names, k.Name)
		if v != nil && strings.EqualFold(v.text, k.Name) {
			found = k
		}
	}
	return found, names
}

// readKernel starts the manifest from "kernel" or "command". It reads no file yet.
func (p *parser) readKernel() error {
	v, command := p.root.child("kernel"), p.root.child("command")
	k, names := findKernel(v, p.Kernels)
	switch {
	case v != nil && command != nil:
		return command.errorf(`is in place of "kernel"; keep one`)
	case command != nil:
		return p.readCommand(command)
	case v == nil:
		for _, table := range p.root.children {
			if lost := cmp.Or(table.child("kernel"), table.child("command")); lost != nil {
				return misplaced(lost)
			}
		}
		return &FileError{Key: "kernel", Message: `the key "kernel" is missing` + Advice("", names) + `, or a .wasm file; or give a "command"`}
	case k != nil:
		p.kernel, p.m = k, &Manifest{Name: k.Name, Kernel: k.Name, Revision: k.Revision, Outputs: slices.Clone(k.Outputs), Quorum: defaultQuorum}
		return nil
	}
	name, err := v.asText()
	switch {
	case err != nil:
		return err
	case strings.EqualFold(path.Ext(name), ".wasm"):
		p.startProgram(path.Base(cleanPath(name)), name, nil)
		return nil
	case path.Ext(name) != "":
		return v.errorf(`is %s, which is not a .wasm file; to run any other program, write command = ["python3", "model.py"] or the like`, quote(name))
	}
	return v.errorf("is %s, which is an unknown kernel%s", quote(name), Advice(name, names))
}

// startProgram names the project after the program's main file.
func (p *parser) startProgram(shown, file string, command []string) {
	p.m = &Manifest{Name: stem(file), Kernel: forShow(shown), Quorum: defaultQuorum, Program: &Program{Run: kernels.Program{Command: command, Limits: kernels.DefaultLimits}}}
	p.kernel = &kernels.Kernel{Name: p.m.Kernel, AnyNumbers: true}
	p.shipped, p.taken = map[string]source{}, workingFolder{}
}

func stem(file string) string {
	base := path.Base(cleanPath(file))
	return cmp.Or(forShow(strings.TrimSuffix(base, path.Ext(base))), forShow(base), "project")
}

// forShow fits text on part of one line.
func forShow(s string) string {
	const longest = 60
	if s = escaped(strings.Join(strings.Fields(s), " ")); len(s) > longest {
		return strings.ToValidUTF8(s[:longest], "") + "…"
	}
	return s
}

func (p *parser) readCommand(v *value) error {
	if v.kind == unstable.String {
		words := strings.Fields(forShow(v.text))
		for i := range words {
			words[i] = strconv.Quote(words[i])
		}
		return v.errorf("must be a list, since no shell splits it into arguments: write command = [%s]", strings.Join(words, ", "))
	}
	if v.kind != unstable.Array {
		return v.wrongType(`a list such as ["python3", "model.py"]`)
	}
	command, err := readEach(v.children, (*value).asText)
	if err != nil {
		return err
	}
	if err := checkCommand(command); err != nil {
		return v.errorf("%v", err)
	}
	p.startProgram(strings.Join(command, " "), command[0], command)
	return nil
}

// shipArguments ships the files that a command names by relative paths.
func (p *parser) shipArguments(v *value) error {
	if p.Files == nil {
		return nil
	}
	command := p.m.Program.Run.Command
	for i, argument := range command {
		at := cleanPath(argument)
		if absolute(at) {
			continue
		}
		found, _ := p.Files.List(at, 0) // most arguments are no path at all
		if len(found) == 0 {
			continue
		}
		s := sourceOf(found[0], path.Dir(at))
		// A form or a Windows disk may not say so.
		s.Executable = s.Executable || i == 0
		if len(p.shipped) == 0 && p.root.child("name") == nil {
			p.m.Name = stem(s.name)
		}
		if err := p.ship(v, s); err != nil {
			return err
		}
		if i == 0 {
			command[i] = "./" + s.name
		} else if argument != "./"+s.name {
			command[i] = s.name
		}
	}
	return nil
}

// warnOfPlaceholders catches a {name} that is no input, which would reach the command as it is.
// An argument with spaces may be a script with braces of its own, so there only a near miss counts.
func (p *parser) warnOfPlaceholders() {
	var names []string
	for _, f := range p.m.InputFields() {
		names = append(names, f.Name)
	}
	placeholder := regexp.MustCompile(`(\$?)\{(\pL[\pL\pN_]{0,63})\}`)
	for _, argument := range p.m.Program.Run.Command {
		script := strings.ContainsAny(argument, " \n")
		for _, found := range placeholder.FindAllStringSubmatch(argument, maxArguments) {
			if name := found[2]; found[1] == "" && !slices.Contains(names, name) && (!script || Suggest(name, names) != "") {
				p.warn(`"command" has {%s}, which is no input and stays as it is%s`, name, Advice(name, names))
				return
			}
		}
	}
}

func (p *parser) shipFiles(v *value) error {
	if err := p.needProgram(v); err != nil {
		return err
	}
	for _, item := range v.items() {
		sources, err := p.find(item)
		if err != nil {
			return err
		}
		for _, s := range sources {
			if err := p.ship(item, s); err != nil {
				return err
			}
		}
	}
	slices.SortFunc(p.m.Program.Files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

// ship puts a file in every task's working folder, unless it is there already.
func (p *parser) ship(v *value, s source) error {
	if p.shipped[s.name].Path == s.Path {
		return nil
	}
	if len(p.shipped) == maxSharedFiles {
		return v.errorf(`ships over the limit of %d files; for one task per file, use "folder"`, maxSharedFiles)
	}
	if err := admit(v, p.taken, s); err != nil {
		return err
	}
	blob, err := p.store(v, s.Entry, p.used != nil)
	p.shipped[s.name], p.m.Program.Files = s, append(p.m.Program.Files, File{s.name, blob, s.Executable})
	return err
}

// readModule stores a WebAssembly kernel, and takes on what it declares.
func (p *parser) readModule(v *value) error {
	if p.m.Program == nil {
		return nil
	}
	file, err := p.findOne(v)
	if err != nil {
		return err
	}
	if file.Size > kernels.MaxModule {
		return v.errorf("names %s, which is over the limit of %d MiB for a module", quote(file.Path), kernels.MaxModule>>20)
	}
	module, err := p.store(v, file, p.used != nil)
	p.m.Program.Module, p.blind = &module, p.used != nil
	if err != nil || p.blind || p.Describe == nil {
		return err
	}
	var files []File
	if listed := p.root.child("files"); listed != nil {
		// The module may read them first. In their own turn, they are found to be shipped.
		if err := p.shipFiles(listed); err != nil {
			return err
		}
		files = p.m.Program.Files
	}
	declared, err := p.Describe(module, files)
	if err == nil && declared != nil {
		err = p.declare(declared)
	}
	if err != nil {
		return unreadable(v, file.Path, err)
	}
	return nil
}

func (p *parser) declare(d *kernels.Declaration) error {
	fields := make([]kernels.Field, len(d.Params))
	for i, param := range d.Params {
		fields[i] = param.Field
	}
	if err := checkFields(fields); err != nil {
		return fmt.Errorf("its parameters cannot be a project's: %w", err)
	}
	p.kernel.Params, p.kernel.AnyNumbers = d.Params, d.Params == nil
	limits := &p.m.Program.Run.Limits
	*limits = d.Limits
	if v := p.root.child("limits"); v != nil {
		_ = p.readLimits(v) // again, over the module's
	}
	return checkLimits(limits, true)
}

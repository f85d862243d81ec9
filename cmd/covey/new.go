package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/kernels/sdk/starter"
	"github.com/covey-mesh/covey/workpool/project"
)

func newCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "new DIR",
		Short: "Write a working kernel and project file to edit",
		Long: `Write a working kernel and project file to edit, and print the commands that build, try and publish them.
Go, C and Rust become WebAssembly, which every node runs in a sandbox. Python and Fortran
are commands, which run only on nodes that trust you. Needs no node, and overwrites nothing.`,
		Example: `  covey new survey --lang go
  covey new . --lang python`,
		Args: asInUse,
	}
	languages := strings.Join(starter.Languages(), ", ")
	lang := cmd.Flags().String("lang", "", "the kernel's `LANGUAGE`: "+languages)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		dir, language := filepath.Clean(args[0]), strings.ToLower(*lang)
		if language == "" {
			return misuse("--lang is missing: choose from %s", languages)
		}
		if !slices.Contains(starter.Languages(), language) {
			return misuse("unknown language %.40q%s", *lang, project.Advice(language, starter.Languages()))
		}
		absolute, err := filepath.Abs(dir)
		if err != nil {
			return err
		}
		p, err := starter.New(language, filepath.Base(absolute))
		if err != nil {
			return err
		}
		if err := writeNew(dir, p.Files); err != nil {
			return err
		}
		if dir != "." {
			fmt.Printf("Go to the new project:\n    cd %s\n", shellPath(dir))
		}
		for _, step := range p.Steps {
			fmt.Printf("%s:\n    %s\n", step.Say, strings.Join(step.Commands, "\n    "))
		}
		return nil
	}
	return cmd
}

// writeNew writes all the files or, if any is in the way or cannot be written, none.
func writeNew(dir string, files map[string][]byte) (err error) {
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%q exists, so nothing was written: choose another folder", path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot write %q: %w", path, withoutPath(err))
		}
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		var f *os.File
		if f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
			return err
		}
		defer func() {
			if err != nil {
				os.Remove(path)
			}
		}()
		_, err = f.Write(files[name])
		if err = errors.Join(err, f.Close()); err != nil {
			return err
		}
	}
	return nil
}

// shellPath writes a path so that a shell reads it as one word, and not as a flag.
func shellPath(path string) string {
	if path = filepath.ToSlash(path); path[0] == '-' {
		path = "./" + path
	}
	if regexp.MustCompile(`^[\pL\pN_./:-]+$`).MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

// output is where results go, and in which format.
type output struct {
	path, formatName string // as the flags give them

	format results.Format
	// stream is written in place. If it is nil, target is replaced as a whole.
	stream *os.File
	target string
	old    fs.FileInfo // of the file at path, if there is one
}

func outputFlags(cmd *cobra.Command) *output {
	o := new(output)
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write to `FILE`, in the format of its extension (default: standard output)")
	cmd.Flags().StringVar(&o.formatName, "format", "", "the `FORMAT`: csv, jsonl or parquet (default csv)")
	return o
}

// prepare refuses what would otherwise fail only after the waiting or computing.
func (o *output) prepare() error {
	if err := o.chooseFormat(); err != nil {
		return err
	}
	if err := o.open(); err != nil {
		return o.cannotWrite(err)
	}
	if o.format == results.Parquet && o.onTerminal() {
		return misuse("Parquet is not text: add -o FILE")
	}
	return nil
}

func (o *output) chooseFormat() (err error) {
	if o.formatName != "" {
		if o.format, err = results.ParseFormat(o.formatName); err != nil {
			return usageError{err}
		}
		return nil
	}
	format, known := results.FormatOf(o.path)
	extension := strings.TrimPrefix(filepath.Ext(o.path), ".")
	if likely := project.Suggest(extension, []string{string(results.JSONL), string(results.Parquet)}); !known && likely != "" {
		return misuse("no format has the extension %q; did you mean %q? If not, add --format", extension, likely)
	}
	o.format = cmp.Or(format, results.CSV)
	return nil
}

func (o *output) open() (err error) {
	if o.path == "" || o.path == "-" || o.path == "/dev/stdout" {
		o.stream = os.Stdout
		return nil
	}
	o.target = o.path
	if o.old, err = os.Stat(o.path); err == nil {
		// Opening it also proves that a file is not read-only, or a folder.
		f, err := os.OpenFile(o.path, os.O_WRONLY|os.O_APPEND, 0)
		// A descriptor may lead to a file that the shell is adding to.
		descriptor := slices.Contains([]string{"/dev", "/dev/fd", "/proc/self/fd"}, filepath.Dir(o.path))
		if err != nil || descriptor || !o.old.Mode().IsRegular() {
			o.stream = f
			return err
		}
		f.Close()
		if o.target, err = filepath.EvalSymlinks(o.path); err != nil {
			return err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	probe, err := o.createTemp()
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func (o *output) createTemp() (*os.File, error) {
	return os.OpenFile(filepath.Join(filepath.Dir(o.target), ".covey-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func (o *output) onTerminal() bool { return o.stream != nil && isTerminal(o.stream) }

// write sends to the output what fill writes. A file appears whole or not at
// all, so fill must return soon after its context ends.
func (o *output) write(ctx context.Context, fill func(context.Context, io.Writer) error) (err error) {
	if o.stream != nil {
		err = fill(ctx, o.stream)
	} else {
		err = o.replace(ctx, fill)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && slices.Contains([]string{"open", "write", "close"}, failed.Op) {
		return o.cannotWrite(err)
	}
	return err
}

func (o *output) replace(ctx context.Context, fill func(context.Context, io.Writer) error) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	temp, err := o.createTemp()
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if o.old != nil {
		_ = temp.Chmod(o.old.Mode()) // some file systems have no modes
	}
	err = fill(ctx, temp)
	if err = cmp.Or(temp.Close(), ctx.Err(), err); err != nil {
		return err
	}
	return os.Rename(temp.Name(), o.target)
}

func (o *output) cannotWrite(err error) error {
	return fmt.Errorf("cannot write %s: %w", cmp.Or(o.path, "the results"), withoutPath(err))
}

// withoutPath returns the cause of a file's error, for a message that names the file itself.
func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}

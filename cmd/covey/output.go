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
	"syscall"

	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/reduce"
	"github.com/covey-mesh/covey/workpool/project/results"
)

// errUnread is the end of a pipe whose reader, such as head, has had enough.
var errUnread = errors.New("nothing reads the results")

// output is where results go, and in which format.
type output struct {
	path, formatName, filesPath string // as the flags give them
	reduced                     bool

	format results.Format
	// stream is written in place. If it is nil, target is replaced as a whole.
	stream *os.File
	target string
	old    fs.FileInfo // of the file at path, if there is one
}

func outputFlags(cmd *cobra.Command) *output {
	o := new(output)
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write to `FILE`, in the format of its extension (default: standard output)")
	cmd.Flags().StringVar(&o.formatName, "format", "", "the `FORMAT`: csv, jsonl or parquet (default csv), or png for a stitched picture")
	cmd.Flags().StringVar(&o.filesPath, "files", "", "save the files among the outputs in `DIR` (default: beside -o out.csv, in out_files)")
	cmd.Flags().BoolVar(&o.reduced, "reduced", false, "write what [reduce] makes of the results, or a search's answer")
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
	if o.format == results.PNG && o.onTerminal() {
		return misuse("a picture is not text: add -o FILE")
	}
	o.reduced = o.reduced || o.format == results.PNG
	return o.checkFilesPath()
}

// prepareFor is prepare, for results that writeLocal will write.
func (o *output) prepareFor(m *project.Manifest) error {
	if err := o.prepare(); err != nil || !o.reduced {
		return err
	}
	return reduce.Check(m, o.format)
}

// writeLocal writes results that are on this device, saves their files, and
// notes their failures. open also returns a search's answer, and both it and the
// set must stop when its context ends. The set is read to its end at least once,
// and again only where the format or [reduce] needs that. digest is that of the set.
func (o *output) writeLocal(ctx context.Context, open func(context.Context) (results.Set, []uint64, error)) (digest string, err error) {
	var failures results.Failures
	folder := o.filesFolder()
	defer folder.close()
	err = o.write(ctx, func(ctx context.Context, w io.Writer) error {
		all, answer, err := open(ctx)
		if err != nil {
			return err
		}
		sum := results.NewDigest(all.Map.Manifest)
		set, finish := all.Watched(func(c results.Chunk) error {
			sum.Add(c.Outputs)
			return failures.Add(all.Map, c, notedFailures)
		})
		if o.reduced {
			err = reduce.Write(w, o.format, set, answer, &folder.Files)
		} else {
			err = results.Write(w, o.format, set, &folder.Files)
		}
		if err == nil {
			err = finish()
		}
		digest = sum.Sum()
		return err
	})
	if err == nil {
		folder.note()
	}
	noteFailures(failures, "The full results give the error of each.")
	return digest, err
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
		if err = fill(ctx, o.stream); errors.Is(err, syscall.EPIPE) {
			return errUnread
		}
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

// Command bench measures Covey's speed and memory with real processes, beside
// their targets and, if asked, beside Dask, Ray and TaskVine. It needs Linux.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

// bench is what every row needs.
type bench struct {
	ctx     context.Context
	binary  string
	python  string
	scratch string
	repeats int
	peers   peers
}

// row is one experiment. Each call of run gives a sample of each of its measures.
type row struct {
	group    string
	measures []measure
	run      func(*bench) ([]float64, error)
}

func allRows() []row {
	return slices.Concat(sumRows(), efficiencyRows(), computedRows(), faultRows(), publishRows(), idleRows(), vectorRows(),
		wasmRows(), pythonRows(), sandboxRows(), checkpointRows(), tableRows())
}

func main() {
	var b bench
	rows := allRows()
	var groups []string
	for _, r := range rows {
		groups = append(groups, r.group)
	}
	groups = slices.Compact(groups)
	picked := flag.String("rows", strings.Join(groups, ","), "the rows to measure, with commas between")
	flag.IntVar(&b.repeats, "repeats", 3, "how many times to run each row, and each peer")
	flag.StringVar(&b.binary, "binary", "", "a ready covey `binary` (default: build one)")
	flag.StringVar(&b.python, "python", "python3", "the `interpreter` for the python rows")
	flag.StringVar(&b.peers.scripts, "peers", "", "the `folder` with the peers' run.sh")
	flag.StringVar(&b.peers.envs, "envs", "", "the `folder` with the peers' environments: dask, ray and vine")
	flag.Parse()

	wanted := strings.Split(*picked, ",")
	for _, name := range wanted {
		if !slices.Contains(groups, name) {
			exit(2, fmt.Errorf("-rows %q is not one of %s", name, strings.Join(groups, ", ")))
		}
	}
	switch {
	case flag.NArg() > 0:
		exit(2, fmt.Errorf("unexpected argument %q: -rows picks rows", flag.Arg(0)))
	case b.repeats < 1:
		exit(2, fmt.Errorf("-repeats %d is less than 1", b.repeats))
	case (b.peers.scripts == "") != (b.peers.envs == ""):
		exit(2, fmt.Errorf("-peers and -envs go together"))
	}
	if err := b.measure(slices.DeleteFunc(rows, func(r row) bool { return !slices.Contains(wanted, r.group) })); err != nil {
		exit(1, err)
	}
}

func exit(code int, err error) {
	fmt.Fprintln(os.Stderr, "bench:", err)
	os.Exit(code)
}

// measure runs the rows, and prints those that it finished even if one fails.
func (b *bench) measure(rows []row) (err error) {
	var stop func()
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.scratch, err = os.MkdirTemp("", "covey-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if b.binary == "" {
		if b.binary, err = localmesh.Build(b.ctx, b.scratch); err != nil {
			return err
		}
	}
	var figures []figure
	defer func() { printTable(os.Stdout, figures) }()
	for _, r := range rows {
		more, err := b.measureRow(r)
		if err != nil {
			return fmt.Errorf("%s: %w", r.measures[0].label, err)
		}
		figures = append(figures, more...)
	}
	return nil
}

func (b *bench) measureRow(r row) ([]figure, error) {
	figures := make([]figure, len(r.measures))
	for range b.repeats {
		samples, err := r.run(b)
		if err != nil {
			return nil, err
		}
		for i, m := range r.measures {
			figures[i].samples = append(figures[i].samples, samples[i])
			progress("%s: "+m.format, m.label, samples[i])
		}
	}
	for i, m := range r.measures {
		figures[i].measure = m
		var err error
		if figures[i].peer, err = b.bestPeer(m); err != nil {
			return nil, err
		}
	}
	return figures, nil
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// file writes a project file in the scratch folder, over the last one.
func (b *bench) file(text string) (string, error) {
	path := filepath.Join(b.scratch, "project.toml")
	return path, os.WriteFile(path, []byte(text), 0o600)
}

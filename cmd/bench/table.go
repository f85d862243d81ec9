package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/covey-mesh/covey/app/client"
)

func tableRows() []row {
	const megabytes = "%.0f MB"
	measures := []measure{
		{label: "Publishing a table of 10 million rows", format: "%.2f s", target: 30},
		{label: "  peak memory, command and node", format: megabytes, target: 300},
		{label: "Publishing a table of 1 million rows", format: "%.2f s"},
		{label: "  peak memory, command and node", format: megabytes},
		{label: "  time for ten times the rows", format: "%.1f x", target: 12},
	}
	return []row{{"table", measures, func(b *bench) (samples []float64, err error) {
		for _, rows := range []int{10_000_000, 1_000_000} {
			w, err := b.table(rows)
			if err != nil {
				return nil, err
			}
			more, err := b.withMesh(0, func(t *trial) ([]float64, error) { return t.publishTable(w) })
			if err != nil {
				return nil, err
			}
			samples = append(samples, more...)
		}
		return append(samples, samples[0]/samples[2]), nil
	}}}
}

// observation is a row of a catalogue: a count, three readings to a few decimals, a float in full, and a name.
func observation(row int) (numbers [5]float64, name uint64) {
	r := rand.New(rand.NewPCG(uint64(row), 1))
	reading := func(from, to, scale int) float64 { return float64(from*scale+r.IntN((to-from)*scale)) / float64(scale) }
	return [...]float64{reading(0, 100_000, 1), reading(0, 360, 1e6), reading(-90, 90, 1e6), reading(3000, 40_000, 10), r.ExpFloat64() * 1e-9}, r.Uint64() >> 32
}

func writeObservations(to io.Writer, rows int) error {
	w := bufio.NewWriterSize(to, 1<<20)
	w.WriteString("counts,longitude,latitude,temperature,flux,source\n")
	for row := range rows {
		numbers, name := observation(row)
		line := w.AvailableBuffer()
		for _, x := range numbers {
			line = append(strconv.AppendFloat(line, x, 'g', -1, 64), ',')
		}
		w.Write(fmt.Appendf(line, "star-%08x\n", name))
	}
	return w.Flush()
}

// table writes its file once, and syncs it so that the disk is quiet by the time that it is published.
func (b *bench) table(rows int) (workload, error) {
	name := fmt.Sprintf("table%d.csv", rows)
	w := workload{fmt.Sprintf("kernel = 'sum'\ntable = '%s'\n[verify]\nquorum = 1\n", name), rows, "sum", func(task int) float64 {
		x, _ := observation(task)
		return x[0] + x[1] + x[2] + x[3] + x[4]
	}}
	f, err := os.OpenFile(filepath.Join(b.scratch, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return w, nil
	} else if err != nil {
		return w, err
	}
	return w, errors.Join(writeObservations(f, rows), f.Sync(), f.Close())
}

// publishTable returns the seconds and the megabytes that it takes, with no node
// computing. The second node then has to compute every row with the publisher off.
func (t *trial) publishTable(w workload) ([]float64, error) {
	if err := t.join(1, 0); err != nil {
		return nil, err
	}
	peaks := map[int]uint64{}
	look := func() {
		all, _ := processesOf(t.publisher)
		for _, p := range all {
			if status, err := p.NewStatus(); err == nil {
				peaks[p.PID] = max(peaks[p.PID], status.VmHWM)
			}
		}
	}
	stop := watch(50*time.Millisecond, look)
	printed, began, err := t.publish(w.file, "--json")
	seconds := time.Since(began).Seconds()
	if stop(); err != nil {
		return nil, err
	}
	look()
	var o client.Outcome
	if err := json.Unmarshal([]byte(printed), &o); err != nil || !o.Delivered {
		return nil, fmt.Errorf("the table was not delivered: %s", printed)
	}
	if len(peaks) < 2 {
		return nil, errors.New("the command's memory and the node's were not both seen")
	}
	var bytes uint64
	for _, peak := range peaks {
		bytes += peak
	}
	t.publisher.Kill()
	t.publisher = t.volunteers[0]
	if err := t.publisher.Restart(t.ctx, 2); err != nil {
		return nil, err
	}
	_, err = t.finish(w, o.ID, began)
	return []float64{seconds, float64(bytes) / 1e6}, err
}

package sim

import (
	"encoding/binary"
	"fmt"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/detmath"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// kernel is never run: output stands in for it.
var kernel = &kernels.Kernel{Name: "sim", AnyNumbers: true, Outputs: []kernels.Field{{Name: "value", Type: kernels.Int}}, TaskBytes: 32}

// manifest describes a sweep, or a search if it has rounds.
func (w *world) manifest(name string, blocks uint64, rounds int) (*project.Manifest, error) {
	tasks := fmt.Sprintf("params.i = { from = 1, to = %d }", blocks)
	if rounds > 0 {
		tasks = fmt.Sprintf("[search]\nminimize = \"value\"\npopulation = %d\nrounds = %d\nparams.x = { from = 0.5, to = 1 }", blocks, rounds)
	}
	m, err := project.Parse([]byte("kernel = \"sim\"\nblock_size = 1\n"+tasks), nil, project.Env{Kernels: []*kernels.Kernel{kernel}})
	if err != nil {
		return nil, err
	}
	m.Name, m.Quorum, m.Audit, m.Crowd = name, w.Quorum, w.Audit, w.Crowd
	if w.Large {
		m.Outputs, m.Revision, m.Program = nil, 0, &project.Program{Run: kernels.Program{Command: []string{"sim"}, Limits: kernels.DefaultLimits}}
	}
	return m, nil
}

// output is a block's result.
type output struct {
	data   []byte
	failed bool
	// blob is what data names, if it names one.
	blob []byte
}

// sabotaged is no block's value.
const sabotaged = 1 << 40

// value differs from round to round, as the inputs do.
func value(round record.Round, block uint64) uint64 {
	return block + uint64(binary.BigEndian.Uint32(round.Basis[:]))
}

// output returns a block's result, or the lie about it. A lie differs on which tasks fail, too.
func (w *world) output(round record.Round, block uint64, lie bool) output {
	v := value(round, block)
	if lie && w.Sabotage {
		v = sabotaged
	} else if lie {
		v++
	}
	o, known := w.outputs[v]
	if known {
		return o
	}
	t := kernels.NewTable(kernel.Outputs, 1)
	t.Columns[0].Ints[0] = int64(v)
	if o.failed = w.Failing && v%5 == 0 || v == sabotaged; o.failed {
		t.Fail(0, fmt.Sprint("no result for ", v))
	}
	if !w.Large {
		o.data = t.Encode(nil, 0, 1)
	} else if o.data, _ = project.PackBlock(t); v%3 == 1 {
		// The name claims a size that makes it a blob. A real megabyte would only cost time.
		id := record.Sum(o.data)
		o.blob, o.data = o.data, binary.BigEndian.AppendUint32(append([]byte{0}, id[:]...), 2<<20)
	}
	w.outputs[v] = o
	return o
}

// work returns what the device gets for some blocks, and keeps the blobs.
func (d *device) work(round record.Round, blocks record.Ranges) (outs record.Outputs) {
	for b := range blocks.All() {
		cheats := d.Conduct == Cheat && float64(detmath.Random(d.w.Seed, value(round, b))) < d.w.Cheating*(1<<64)
		o := d.w.output(round, b, cheats || d.Conduct.alwaysLies())
		if o.blob != nil {
			d.disk.blobs[record.Sum(o.blob)] = o.blob
		}
		outs = append(outs, record.Output{Block: b, Data: o.data})
	}
	return outs
}

// wrong counts the outputs that are lies.
func (w *world) wrong(round record.Round, outs record.Outputs) (n int) {
	for _, o := range outs {
		if string(o.Data) != string(w.output(round, o.Block, false).data) {
			n++
		}
	}
	return n
}

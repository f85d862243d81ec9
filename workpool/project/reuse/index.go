// Package reuse carries results over from an earlier project to a new one.
package reuse

import (
	"encoding/binary"
	"errors"
	"sort"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// cachedParts is how many parts' runs an Index remembers, at up to 1 MiB each.
const cachedParts = 8

var errMalformed = errors.New("the results kept from the earlier project are malformed")

// Index tells a project's kept tasks from its work: the others, numbered from 0
// without gaps. It is safe for concurrent use.
type Index struct {
	manifest *project.Manifest
	parts    []project.ReusePart
	read     project.ReadBlob
	cache    *lru.Cache[int, []run]
}

// run is consecutive kept tasks.
type run struct {
	// work counts the tasks before it that are not kept.
	work uint64
	// Its outputs are the rows of its part from up to to.
	from, to int32
}

// Open reads blobs only as they are needed.
func Open(m *project.Manifest, read project.ReadBlob) *Index {
	x := &Index{manifest: m, read: read}
	if m.Reuse != nil {
		x.parts = m.Reuse.Parts
		x.cache, _ = lru.New[int, []run](cachedParts) // only a size below 1 fails
	}
	return x
}

// before returns the part before part i, which for the first is an empty one.
func (x *Index) before(i int) project.ReusePart {
	if i == 0 {
		return project.ReusePart{}
	}
	return x.parts[i-1]
}

// Tasks returns the tasks that are the work from up to to.
func (x *Index) Tasks(from, to uint64) (tasks record.Ranges, err error) {
	i := sort.Search(len(x.parts), func(i int) bool { return x.parts[i].End-x.parts[i].Kept > from })
	for ; i < len(x.parts) && from < to; i++ {
		if x.parts[i].End-x.parts[i].Kept <= from {
			continue
		}
		runs, err := x.runs(i)
		if err != nil {
			return nil, err
		}
		runs = runs[sort.Search(len(runs), func(r int) bool { return runs[r].work > from }):]
		for ; len(runs) > 0 && from < to; runs = runs[1:] {
			kept, end := x.before(i).Kept+uint64(runs[0].from), min(to, runs[0].work)
			tasks, from = tasks.Append(from+kept, end+kept), end
		}
	}
	kept := x.manifest.Reuse.Kept()
	return tasks.Append(from+kept, to+kept), nil
}

// appendRun encodes a run of kept tasks that follows a gap of others.
func appendRun(dst []byte, gap, kept uint64) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(dst, gap), kept)
}

func (x *Index) runs(i int) ([]run, error) {
	if runs, ok := x.cache.Get(i); ok {
		return runs, nil
	}
	part, before := x.parts[i], x.before(i)
	data, err := x.read(part.Tasks)
	if err != nil {
		return nil, err
	}
	var runs []run
	last, work, rows := run{work: before.End - before.Kept}, part.End-part.Kept, part.Kept-before.Kept
	for len(data) > 0 {
		gap, n := binary.Uvarint(data)
		kept, m := binary.Uvarint(data[max(n, 0):])
		if n <= 0 || m <= 0 || gap > work-last.work || gap == 0 && runs != nil || kept == 0 || kept > rows-uint64(last.to) {
			return nil, errMalformed
		}
		last = run{last.work + gap, last.to, last.to + int32(kept)}
		runs, data = append(runs, last), data[n+m:]
	}
	if last.work != work || uint64(last.to) != rows {
		return nil, errMalformed
	}
	x.cache.Add(i, runs)
	return runs, nil
}

// encodeOutputs returns a part's outputs, in the form that a block has them.
func encodeOutputs(m *project.Manifest, t *kernels.Table) []byte {
	if m.Program != nil {
		return t.Canonical().Pack(nil)
	}
	return t.Encode(nil, 0, t.Rows)
}

func (x *Index) outputs(i int) (t *kernels.Table, err error) {
	data, err := x.read(x.parts[i].Outputs)
	if err != nil {
		return nil, err
	}
	rows := int(x.parts[i].Kept - x.before(i).Kept)
	if x.manifest.Program != nil {
		t, err = kernels.Unpack(data)
	} else {
		t = kernels.NewTable(x.manifest.Outputs, 0)
		err = t.Decode(data, rows)
	}
	if err != nil || t.Rows != rows || t.Errors != nil {
		return nil, errMalformed
	}
	return t, nil
}

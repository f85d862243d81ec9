package reuse

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

const (
	// maxResults bounds the old results, and the tasks that keep one.
	maxResults = 50_000_000
	maxTasks   = 1_000_000_000
	// batch is how many tasks' inputs are held at once.
	batch = 1 << 11
	// partBytes is where a part ends, by the sizes in survey.
	partBytes = 4 << 20
)

var errChanged = errors.New("the earlier project's results changed while they were read; try again")

// Plan finds the tasks of next whose inputs are those of a successful result in
// old, the project named from, and stores those results with put. It returns nil
// if there are none. builtin is next's kernel, or nil if that is a program.
func Plan(next *project.Map, builtin *kernels.Kernel, from record.ID, old results.Set, put func(io.Reader) (record.Blob, error)) (*project.Reuse, error) {
	m, before := next.Manifest, old.Map.Manifest
	sameField := func(a, b kernels.Field) bool { return a.Name == b.Name && a.Type == b.Type && a.Unit == b.Unit }
	switch {
	case m.Search != nil:
		return nil, errors.New("a search cannot keep earlier results: its tasks are not known in advance")
	case !slices.EqualFunc(m.Outputs, before.Outputs, sameField):
		return nil, fmt.Errorf("the outputs of %s cannot be mixed with those of the earlier project's %s", m.Kernel, before.Kernel)
	case m.Tasks() > maxTasks:
		return nil, fmt.Errorf("a project that keeps earlier results may have %d tasks, and this one has %d", maxTasks, m.Tasks())
	}
	keyer, err := newKeyer(before, m, builtin)
	if keyer == nil {
		return nil, err
	}
	p := &planner{next: next, old: old, put: put, keyer: keyer, partBytes: partBytes, budget: gatherBytes}
	return p.plan(from)
}

type planner struct {
	next  *project.Map
	old   results.Set
	put   func(io.Reader) (record.Blob, error)
	keyer *keyer
	// budget is the memory for parts, of partBytes each, that are being gathered.
	partBytes, budget int64
	// fields can hold any old result.
	fields []kernels.Field
	// sizes has, for each old row in the order read, the power of two above its size in memory.
	sizes []uint8
}

// draft is a part whose results are yet to be gathered.
type draft struct {
	project.ReusePart
	tasks []byte
	// sources has the old row of each kept task. They are from first to last.
	sources     []uint32
	first, last uint32
	bytes       int64
}

func (p *planner) plan(from record.ID) (*project.Reuse, error) {
	if err := p.survey(); err != nil {
		return nil, err
	}
	found, err := p.index()
	if err != nil {
		return nil, err
	}
	drafts, err := p.match(found)
	if err != nil || drafts == nil {
		return nil, err
	}
	if err := p.gather(drafts); err != nil {
		return nil, err
	}
	r := &project.Reuse{From: from}
	for _, d := range drafts {
		r.Parts = append(r.Parts, d.ReusePart)
	}
	return r, nil
}

// survey finds the old results' count, columns and sizes.
func (p *planner) survey() error {
	var schema kernels.Schema
	for c, err := range p.old.Chunks {
		if err != nil {
			return err
		}
		if len(p.sizes)+c.Outputs.Rows > maxResults {
			return fmt.Errorf("the earlier project has over %d results, which is the limit for keeping them", maxResults)
		}
		if schema.Add(c.Outputs); schema.Len() > kernels.MaxColumns {
			return fmt.Errorf("the earlier project's tasks have over %d outputs between them", kernels.MaxColumns)
		}
		for row := range c.Outputs.Rows {
			size := 0
			for i := range c.Outputs.Columns {
				if texts := c.Outputs.Columns[i].Texts; len(texts) > 0 {
					size += len(texts[row])
				}
			}
			p.sizes = append(p.sizes, uint8(bits.Len(uint(size))))
		}
	}
	if p.fields = p.next.Manifest.Outputs; p.next.Manifest.Program != nil {
		p.fields = schema.Fields()
	}
	return nil
}

// index returns the successful old rows by their inputs.
func (p *planner) index() (*lookup, error) {
	found, read := newLookup(len(p.sizes)), 0
	var keys []key
	for c, err := range p.old.Chunks {
		if err != nil {
			return nil, err
		}
		if read+c.Outputs.Rows > len(p.sizes) {
			return nil, errChanged
		}
		for from := 0; from < c.Outputs.Rows; from += batch {
			to := min(from+batch, c.Outputs.Rows)
			if keys, err = p.keyer.keys(p.old.Map, c.First+uint64(from), c.First+uint64(to), keys); err != nil {
				return nil, err
			}
			found.warm(keys)
			for i, k := range keys {
				if c.Outputs.Error(from+i) == "" {
					found.put(k, uint32(read+from+i))
				}
			}
		}
		read += c.Outputs.Rows
	}
	return found, nil
}

// match looks up every new task, and divides those found into parts.
func (p *planner) match(found *lookup) (drafts []*draft, err error) {
	var (
		keys  []key
		kept  record.Ranges
		d     = new(draft)
		tasks = p.next.Manifest.Tasks()
		// A cell of a table takes up to 16 bytes besides its text.
		rowBytes = int64(16 * (len(p.fields) + 1))
	)
	finish := func() {
		for _, r := range kept {
			d.tasks, d.End = appendRun(d.tasks, r.From-d.End, r.To-r.From), r.To
		}
		d.sources, d.first, d.last = slices.Clone(d.sources), slices.Min(d.sources), slices.Max(d.sources)
		drafts, d, kept = append(drafts, d), &draft{ReusePart: d.ReusePart}, kept[:0]
	}
	for from := uint64(0); from < tasks; from += batch {
		if keys, err = p.keyer.keys(p.next, from, min(from+batch, tasks), keys); err != nil {
			return nil, err
		}
		found.warm(keys)
		for i, k := range keys {
			row, ok := found.get(k)
			if !ok {
				continue
			}
			task := from + uint64(i)
			kept, d.sources = kept.Append(task, task+1), append(d.sources, row)
			d.Kept, d.bytes = d.Kept+1, d.bytes+rowBytes+1<<p.sizes[row]
			if len(d.sources) == project.MaxReusePartTasks || d.bytes >= p.partBytes {
				finish()
			}
		}
		if d.Kept > maxResults || len(drafts) >= project.MaxReuseParts {
			return nil, fmt.Errorf("there is too much to keep: the limit is %d results, and %d parts of about %d MiB",
				maxResults, project.MaxReuseParts, partBytes>>20)
		}
	}
	if len(kept) > 0 {
		finish()
	}
	return drafts, nil
}

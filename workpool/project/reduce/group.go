package reduce

import (
	"slices"

	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

const (
	maxGroups = 100_000
	// maxBytes bounds what all groups keep, as the constants named for bytes count it.
	maxBytes = 256 << 20
)

// group is the tasks that agree in the columns of by.
type group struct {
	key           string
	values        []cell
	tasks, failed int64
	tallies       []tally
	picture       picture
}

const groupBytes = 512

// budget is the bytes that groups may still take. It counts alike on every device.
type budget int64

func (b *budget) spend(bytes int) error {
	if *b -= budget(bytes); *b < 0 {
		return results.Refuse("[reduce] would keep over %d MiB: it needs fewer groups, bins or ranks, or shorter arrays", maxBytes>>20)
	}
	return nil
}

func (r *reducer) groupOf(row int) (*group, error) {
	key := r.key[:0]
	for i := range r.by {
		if c, row := r.by[i].at(row); c != nil {
			key = c.AppendKey(key, row)
		} else {
			key = append(key, 0)
		}
	}
	r.key = key
	if r.last == nil || r.last.key != string(key) {
		r.last = r.byKey[string(key)]
	}
	if r.last != nil {
		return r.last, nil
	}
	if len(r.groups) == maxGroups {
		return nil, results.Refuse(`"by" under [reduce] makes over %d groups`, maxGroups)
	}
	bytes := groupBytes + 2*len(key)
	for i := range r.measures {
		bytes += r.measures[i].bytes()
	}
	if err := r.budget.spend(bytes); err != nil {
		return nil, err
	}
	g := &group{key: string(key), tallies: make([]tally, len(r.measures))}
	for i := range r.by {
		g.values = append(g.values, r.by[i].cell(row))
	}
	r.groups, r.byKey[g.key], r.last = append(r.groups, g), g, g
	return g, nil
}

// checkBy refuses a name that no task has, which would silently merge the groups
// that were meant. A program's outputs are known only now, and not if all failed.
func (r *reducer) checkBy() error {
	if !slices.ContainsFunc(r.groups, func(g *group) bool { return g.failed < g.tasks }) {
		return nil
	}
	for _, s := range r.by {
		if s.loose && !s.found {
			var inputs []string
			for _, f := range r.set.Map.Manifest.InputFields() {
				inputs = append(inputs, f.Name)
			}
			return results.Refuse(`"by" under [reduce] names %q, which is no task's output and no input%s`, s.name, project.Advice(s.name, inputs))
		}
	}
	return nil
}

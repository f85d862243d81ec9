package project

import (
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/covey-mesh/covey/kernels"
)

var boundsKeys = keys{known: []string{"from", "to", "log", "integer", "count"}}

// readVaried reads [search.params].
func readVaried(search *value, m *Manifest, declared []kernels.Param) ([]Varied, error) {
	table := search.child("params")
	if table == nil || table.kind == unstable.Table && len(table.children) == 0 {
		return nil, search.errorf("varies nothing; under [search.params], give bounds such as x = { from = 0, to = 1 }")
	}
	k := &kernels.Kernel{Name: m.Kernel, Params: declared, AnyNumbers: declared == nil}
	if err := table.spell(paramNames(k)); err != nil {
		return nil, err
	}
	return readEach(table.children, func(v *value) (p Varied, err error) {
		p.Name = v.name
		p.Type, err = paramType(v, k, m.Program != nil)
		switch {
		case slices.Contains(searchKeys.known, v.name) && (err != nil || v.child("from") == nil):
			return p, v.errorf(aboveBounds)
		case err != nil:
			return p, err
		case slices.ContainsFunc(m.Params, func(a Axis) bool { return a.Name == v.name }):
			return p, v.errorf("is under [params] too; keep one")
		case p.Type == kernels.Bool || p.Type == kernels.Text:
			return p, v.errorf("is not a number, so a search cannot vary it")
		case v.kind != unstable.Table:
			return p, v.wrongType("bounds, such as { from = 0, to = 1 }")
		}
		if err := p.readBounds(v); err != nil {
			return p, err
		}
		if search.child("refine") != nil {
			return p, p.readCount(v, len(table.children))
		}
		if count := v.child("count"); count != nil {
			return p, count.errorf(`goes only with "refine": an evolution takes any value within the bounds`)
		}
		return p, nil
	})
}

func (p *Varied) readBounds(v *value) (err error) {
	if err := boundsKeys.check(v); err != nil {
		return err
	}
	if integer := v.child("integer"); integer != nil {
		if p.Whole, err = integer.asBool(); err != nil {
			return err
		}
	}
	switch {
	case p.Type == kernels.Int || p.Type != kernels.Float && p.Whole:
		p.Type, p.Whole = kernels.Int, true
	default:
		p.Type = kernels.Float
	}
	ends := sweep{value: v, typ: kernels.Float}
	if err := ends.readEnds(); err != nil {
		return err
	}
	p.From, _ = ends.from.Float64()
	p.To, _ = ends.to.Float64()
	p.Log = ends.log
	switch {
	case p.From == p.To:
		return v.errorf("has equal bounds; a single value belongs under [params]")
	case p.Whole && !(searchable(p.From) && searchable(p.To)):
		return v.errorf("is an integer, so its bounds must be whole numbers within ±10^15")
	case !finite(p.To - p.From):
		return v.errorf("has bounds too far apart for a float")
	}
	return nil
}

// readCount reads the size of a refinement's first grid.
func (p *Varied) readCount(v *value, dimensions int) error {
	count := byDimensions(dimensions, 33, 9, 9, 5)
	switch err := readSetting(v, "count", &count, maxSearchTasks); {
	case err != nil:
		return err
	case count < 2:
		return v.child("count").errorf("is 1, but a grid includes both bounds; give 2 or more")
	case p.Whole && p.Log:
		return v.errorf("is an integer, which a refinement cannot put on a logarithmic grid")
	}
	p.Count = uint64(count)
	if p.Whole {
		p.Count = min(p.Count, p.fullCount(0))
	}
	return nil
}

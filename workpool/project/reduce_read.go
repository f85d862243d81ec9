package project

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

const defaultBins, defaultRanks = 20, 10

var (
	reduceKeys    = keys{known: []string{"by", "sum", "mean", "deviation", "min", "max", "histogram", "top", "bottom", "stitch"}}
	histogramKeys = keys{known: []string{"of", "bins", "from", "to"}}
	rankKeys      = keys{known: []string{"of", "k"}}
	stitchKeys    = keys{known: []string{"of", "x", "y"}}
)

// reduceReader fills a Reduce.
type reduceReader struct {
	Reduce
	manifest *Manifest
}

// readReduce reads [reduce], once the rest of the manifest is read.
func readReduce(v *value, m *Manifest) (*Reduce, error) {
	for _, c := range v.children {
		switch strings.ToLower(c.name) {
		case "minimum":
			c.name = "min"
		case "maximum":
			c.name = "max"
		case "average":
			c.name = "mean"
		case "std", "stdev", "stddev":
			c.name = "deviation"
		case "group", "group_by":
			c.name = "by"
		}
	}
	if err := reduceKeys.check(v); err != nil {
		return nil, err
	}
	if len(v.children) == 0 {
		return nil, v.errorf("is empty%s", Advice("", reduceKeys.known))
	}
	r := reduceReader{manifest: m}
	for _, c := range v.children {
		if err := r.read(c); err != nil {
			return nil, err
		}
	}
	return &r.Reduce, nil
}

func (r *reduceReader) read(v *value) (err error) {
	switch v.name {
	case "by":
		r.By, err = r.names(v, v.name, maxGroupBy)
		return err
	case "stitch":
		return r.readStitch(v)
	case "histogram":
		h, err := readHistogram(v)
		if err != nil {
			return err
		}
		return r.measure(v, func(m *Measure) { m.Histogram = h })
	case "top", "bottom":
		k, err := readSize(v, rankKeys, "k", defaultRanks, maxRanks)
		if err != nil {
			return err
		}
		return r.measure(v, func(m *Measure) { *map[string]*int{"top": &m.Top, "bottom": &m.Bottom}[v.name] = k })
	}
	if v.kind == unstable.Table {
		if err := (keys{known: []string{"of"}}).check(v); err != nil {
			return err
		}
	}
	return r.measure(v, func(m *Measure) {
		*map[string]*bool{"sum": &m.Sum, "mean": &m.Mean, "deviation": &m.Deviation, "min": &m.Min, "max": &m.Max}[v.name] = true
	})
}

// measure changes the Measure of each column that a key names, by itself or in its "of".
func (r *reduceReader) measure(v *value, change func(*Measure)) error {
	of := v
	if v.kind == unstable.Table {
		if of = v.child("of"); of == nil {
			return v.errorf(`lacks "of", the name of an output`)
		}
	}
	names, err := r.names(of, v.name, maxMeasures)
	for _, name := range names {
		i := slices.IndexFunc(r.Measures, func(m Measure) bool { return m.Of == name })
		if i < 0 {
			if i = len(r.Measures); i == maxMeasures {
				return of.errorf("names too many columns: the limit is %d in all", maxMeasures)
			}
			r.Measures = append(r.Measures, Measure{Of: name})
		}
		change(&r.Measures[i])
	}
	return err
}

// names reads a name or a list of them, for one of the keys that needOf knows.
func (r *reduceReader) names(v *value, key string, limit int) (names []string, err error) {
	items := []*value{v}
	if v.kind == unstable.Array {
		items = v.children
	}
	if len(items) == 0 || len(items) > limit {
		return nil, v.errorf("must give from 1 to %d names", limit)
	}
	for _, item := range items {
		name, err := r.name(item, key)
		if err != nil {
			return nil, err
		}
		if slices.Contains(names, name) {
			return nil, item.errorf("names %s twice", quote(name))
		}
		names = append(names, name)
	}
	return names, nil
}

func (r *reduceReader) name(v *value, key string) (string, error) {
	name, err := readText(v, func(s string) error { return checkName(s, len(OutputPrefix)+maxColumnName) })
	if err != nil {
		return "", err
	}
	if err := (reduceUse{key, name}).check(r.manifest.InputFields(), r.manifest.Outputs); err != nil {
		return "", v.errorf("%v", err)
	}
	return name, nil
}

// readSize reads a count that v may hold if it is a table, and checks its keys.
func readSize(v *value, known keys, key string, usual int, limit uint64) (int, error) {
	if v.kind != unstable.Table {
		return usual, nil
	}
	if err := known.check(v); err != nil || v.child(key) == nil {
		return usual, err
	}
	n, err := v.child(key).asCount(limit)
	return int(n), err
}

func readHistogram(v *value) (h *Histogram, err error) {
	h = new(Histogram)
	if h.Bins, err = readSize(v, histogramKeys, "bins", defaultBins, maxBins); err != nil || v.kind != unstable.Table {
		return h, err
	}
	for _, c := range v.children {
		if end := map[string]**float64{"from": &h.From, "to": &h.To}[c.name]; end != nil {
			at, err := c.asFloat()
			if err != nil {
				return nil, err
			}
			*end = &at
		}
	}
	if !h.ordered() {
		return nil, v.errorf(`must have "from" below "to"`)
	}
	return h, nil
}

func (r *reduceReader) readStitch(v *value) (err error) {
	const like = `{ of = "tile", x = "left", y = "top" }`
	if v.kind != unstable.Table {
		return v.wrongType("a table like " + like)
	}
	if err := stitchKeys.check(v); err != nil {
		return err
	}
	r.Stitch = new(Stitch)
	for i, name := range []*string{&r.Stitch.Of, &r.Stitch.X, &r.Stitch.Y} {
		c := v.child(stitchKeys.known[i])
		if c == nil {
			return v.errorf("lacks %q; it is a table like %s", stitchKeys.known[i], like)
		}
		if *name, err = r.name(c, []string{"stitch", "x", "y"}[i]); err != nil {
			return err
		}
	}
	return nil
}

package reuse

import (
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"strings"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/detmath"
	"github.com/covey-mesh/covey/workpool/project"
)

// key is a hash of a task's inputs, equal for two tasks that a kernel cannot tell apart.
type key [2]uint64

func (k *key) add(a, b uint64) {
	k[0], k[1] = detmath.Random(k[0]+a, 0), detmath.Random(k[1]^b, 1)
}

// keyer gives keys to the tasks of an old project and of a new one.
type keyer struct {
	// names lists the inputs that either project gives, in the order that they are hashed.
	names []string
	// defaults has the values of inputs that only one of them gives.
	defaults map[string]any
	// command says that the kernel is shown 3 and 3.0 apart. A module gets 3 for both.
	command bool
	// reordered says that a kernel that adds up its inputs gets them in another order.
	reordered bool
	seeds     [2]maphash.Seed
}

// newKeyer returns nil if no task of one project can match a task of the other.
func newKeyer(old, next *project.Manifest, builtin *kernels.Kernel) (*keyer, error) {
	names := func(m *project.Manifest) (names []string) {
		for _, f := range m.InputFields() {
			names = append(names, f.Name)
		}
		return names
	}
	before, after := names(old), names(next)
	k := &keyer{
		names:    slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, after)))),
		defaults: map[string]any{}, command: next.Program != nil && len(next.Program.Run.Command) > 0, seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
	}
	if builtin != nil {
		k.reordered = builtin.AnyNumbers && len(after) > 2 && !slices.Equal(before, after)
	}
	if builtin != nil && SameKernel(old, next) {
		for _, p := range builtin.Params {
			k.defaults[p.Name] = p.Default
		}
	}
	for _, name := range k.names {
		if slices.Contains(before, name) != slices.Contains(after, name) && k.defaults[name] == nil {
			return nil, nil
		}
	}
	if next.Program != nil && !slices.Equal(before, after) {
		return nil, fmt.Errorf("a program's output may depend on the order of its inputs; to keep results, list them as the earlier project did: %s",
			strings.Join(before, ", "))
	}
	return k, nil
}

// keys returns the key of each task from up to to, or a zero key for one that can match no other.
func (k *keyer) keys(p *project.Map, from, to uint64, buffer []key) ([]key, error) {
	in, err := p.Inputs(from, to)
	if err != nil {
		return nil, err
	}
	files, err := p.Files(from, to)
	if err != nil {
		return nil, err
	}
	keys := append(buffer[:0], make([]key, in.Rows)...)
	for _, name := range k.names {
		c := in.Column(name)
		for row := range keys {
			switch {
			case c == nil:
				k.addValue(&keys[row], k.defaults[name])
			case !in.Has(c, row):
				k.addValue(&keys[row], nil)
			case c.Type == kernels.Float:
				k.addFloat(&keys[row], c.Floats[row])
			case c.Type == kernels.Int:
				k.addInt(&keys[row], c.Ints[row])
			case c.Type == kernels.Bool:
				k.addValue(&keys[row], c.Bools[row])
			default:
				k.addText(&keys[row], c.Type, c.Texts[row])
			}
		}
	}
	for row, f := range files {
		k.addText(&keys[row], kernels.File, string(f.Blob.ID[:]))
	}
	if k.reordered {
		dropInexact(in, keys)
	}
	return keys, nil
}

// These set values of different types apart.
const (
	noValue = iota
	aBool
	aFloat
	anInt
)

func (k *keyer) addValue(to *key, value any) {
	switch v := value.(type) {
	case float64:
		k.addFloat(to, v)
	case int64:
		k.addInt(to, v)
	case string:
		k.addText(to, kernels.Text, v)
	case bool:
		var bit uint64
		if v {
			bit = 1
		}
		to.addBits(aBool, bit)
	default:
		to.addBits(noValue, 0)
	}
}

func (k *key) addBits(kind, bits uint64) {
	k.add(kind, kind)
	k.add(bits, bits)
}

func (k *keyer) addFloat(to *key, v float64) { to.addBits(aFloat, math.Float64bits(v)) }

func (k *keyer) addInt(to *key, v int64) {
	if !k.command && -1<<53 <= v && v <= 1<<53 {
		k.addFloat(to, float64(v))
	} else {
		to.addBits(anInt, uint64(v))
	}
}

func (k *keyer) addText(to *key, t kernels.Type, s string) {
	for _, text := range []string{string(t), s} {
		to.add(maphash.String(k.seeds[0], text), maphash.String(k.seeds[1], text))
	}
}

// dropInexact zeroes the keys of tasks whose sum could depend on the order of its terms.
func dropInexact(in *kernels.Table, keys []key) {
	const exact = 1 << 46
	for _, c := range in.Columns {
		for row, v := range c.Floats {
			if v != math.Trunc(v) || math.Abs(v) > exact {
				keys[row] = key{}
			}
		}
		for row, v := range c.Ints {
			if v < -exact || v > exact {
				keys[row] = key{}
			}
		}
	}
}

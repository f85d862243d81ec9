package gen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/covey-mesh/covey/kernels/lanes/formula"
	"github.com/covey-mesh/covey/kernels/lanes/internal/ir"
)

// program is a formula in straight-line form, with nothing repeated or unused.
type program struct {
	Func
	fields []*ir.Field
	nodes  []*ir.Node
	stores []store
}

// store writes a value to the place that a Load would read.
type store struct {
	place ir.Node
	value *ir.Node
}

func trace(f Func) *program {
	if f.Interleave < 0 || f.Interleave > 4 {
		panic(fmt.Sprintf("gen: %s: Interleave must be from 1 to 4", f.Name))
	}
	f.Interleave = max(f.Interleave, 1)
	var traced formula.Func
	f.Trace(&traced)
	p := &program{Func: f, fields: traced.Fields}
	used := map[*ir.Node]bool{}
	var visit func(*ir.Node)
	visit = func(n *ir.Node) {
		if !used[n] {
			used[n] = true
			for _, arg := range n.Operands() {
				visit(arg)
			}
		}
	}
	for _, field := range p.fields {
		for i, result := range field.Results {
			p.stores = append(p.stores, store{ir.Node{Field: field, Index: i}, result})
			visit(result)
		}
	}
	p.nodes = slices.SortedFunc(maps.Keys(used), func(a, b *ir.Node) int { return cmp.Compare(a.Order, b.Order) })
	return p.rewrite(1, true)
}

// rewrite makes a copy for each of some vectors, and merges equal nodes.
// Vector registers have no types, so only scalar code keeps its casts.
func (p *program) rewrite(parts int, casts bool) *program {
	q := &program{Func: p.Func, fields: p.fields}
	unique := map[ir.Node]*ir.Node{}
	copies := map[*ir.Node][]*ir.Node{}
	for _, old := range p.nodes {
		for part := range parts {
			n := *old
			n.Order, n.Int = 0, n.Int && casts
			for i, arg := range old.Operands() {
				n.Args[i] = copies[arg][part]
			}
			if n.Op == ir.Load {
				n.Part = part
			}
			switch {
			case n.Op == ir.Cast && !casts:
				unique[n] = n.Args[0]
			case unique[n] == nil:
				unique[n] = &n
				q.nodes = append(q.nodes, &n)
			}
			copies[old] = append(copies[old], unique[n])
		}
	}
	for _, s := range p.stores {
		for part, value := range copies[s.value] {
			s.place.Part = part
			q.stores = append(q.stores, store{s.place, value})
		}
	}
	return q
}

// constants lists the bits of each constant once, in the order of first use.
func (p *program) constants() (pool []uint64) {
	for _, n := range p.nodes {
		if n.Op == ir.Const && !slices.Contains(pool, n.Imm) {
			pool = append(pool, n.Imm)
		}
	}
	return pool
}

// offset returns where the argument struct has what n names, on a 64-bit device.
func (p *program) offset(n *ir.Node) int {
	const word, slice = 8, 24
	offset := n.Index * slice
	if n.Op == ir.Length {
		offset += word
	}
	for _, field := range p.fields[:slices.Index(p.fields, n.Field)] {
		if field.Kind == ir.Shared {
			offset += word
		} else {
			offset += slice * max(field.Count, 1)
		}
	}
	return offset
}

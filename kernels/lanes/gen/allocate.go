package gen

import (
	"slices"

	"github.com/covey-mesh/covey/kernels/lanes/internal/ir"
)

// allocator assigns registers in one pass. When they run out, it evicts the
// value whose next use is furthest away.
type allocator struct {
	machine
	registers []*ir.Node
	slots     []*ir.Node
	uses      map[*ir.Node][]int // the steps that still need each value
}

// allocate writes the loop, and returns how many stack slots it needs.
func allocate(m machine, order []*ir.Node, stores []store) int {
	a := allocator{machine: m, registers: make([]*ir.Node, m.shape().registers), uses: map[*ir.Node][]int{}}
	for step, n := range order {
		for _, arg := range n.Operands() {
			a.uses[arg] = append(a.uses[arg], step)
		}
	}
	for _, s := range stores {
		a.uses[s.value] = append(a.uses[s.value], len(order))
	}
	m.begin()
	for _, n := range order {
		a.step(n)
	}
	for _, s := range stores {
		if s.value.Op == ir.Load && a.find(s.value).slot == none {
			a.bring(s.value, nil) // before a store can overwrite it
		}
	}
	m.end(func() {
		for _, s := range stores {
			src := a.find(s.value)
			if src.register == none {
				m.fetch(len(a.registers), src)
				src.register = len(a.registers)
			}
			m.store(src.register, &s.place)
		}
	})
	return len(a.slots)
}

func (a *allocator) find(n *ir.Node) operand {
	return operand{n, slices.Index(a.registers, n), slices.Index(a.slots, n)}
}

func (a *allocator) step(n *ir.Node) {
	const soon = 24 // steps within which a second use repays a register
	needs := n.Operands()
	for i, arg := range needs {
		uses := a.uses[arg]
		again := len(uses) > 1 && uses[1]-uses[0] < soon
		if i != 1 || again || !a.fromMemory(n, a.find(arg)) {
			a.bring(arg, needs)
		}
	}
	dst := none
	if n.Op == ir.Gather || n.Op >= ir.IfLess {
		dst = a.free(needs)
	}
	args := make([]operand, len(needs))
	for i, arg := range needs {
		args[i] = a.find(arg)
	}
	for _, arg := range args {
		if a.uses[arg.Node] = a.uses[arg.Node][1:]; len(a.uses[arg.Node]) == 0 && arg.register != none {
			a.registers[arg.register] = nil
		}
	}
	if dst == none {
		dst = a.free(nil)
	}
	a.compute(dst, n, args)
	a.registers[dst] = n
	// Only now, or a spill above could have overwritten an operand.
	for _, arg := range args {
		if len(a.uses[arg.Node]) == 0 && arg.slot != none {
			a.slots[arg.slot] = nil
		}
	}
}

// bring puts n in a register, without evicting those to keep.
func (a *allocator) bring(n *ir.Node, keep []*ir.Node) {
	if from := a.find(n); from.register == none {
		r := a.free(keep)
		a.fetch(r, from)
		a.registers[r] = n
	}
}

// free returns an empty register.
func (a *allocator) free(keep []*ir.Node) int {
	r := none
	for i, n := range a.registers {
		if n == nil {
			return i
		}
		if !slices.Contains(keep, n) && (r == none || a.uses[n][0] > a.uses[a.registers[r]][0]) {
			r = i
		}
	}
	// Constants and uniforms are fetched again from where they came.
	if n := a.registers[r]; n.Op >= ir.Load && !slices.Contains(a.slots, n) {
		if !slices.Contains(a.slots, nil) {
			a.slots = append(a.slots, nil)
		}
		slot := slices.Index(a.slots, nil)
		a.slots[slot] = n
		a.spill(r, slot)
	}
	a.registers[r] = nil
	return r
}

package gen

import (
	"slices"

	"github.com/covey-mesh/covey/kernels/lanes/internal/ir"
)

// schedule orders the operations so that independent chains overlap. A CPU
// does that too, but looks only about a hundred operations ahead. Whenever the
// next operation would wait for an operand, a later one goes first. Looking
// further ahead keeps more values alive, so the reach follows the registers.
func schedule(nodes []*ir.Node, registers int) (order []*ir.Node) {
	waiting := slices.DeleteFunc(slices.Clone(nodes), func(n *ir.Node) bool { return n.Op <= ir.Load })
	reach := 4 * registers
	const never = 1 << 30
	done := map[*ir.Node]int{}
	for _, n := range waiting {
		done[n] = never
	}
	for now := 0; len(waiting) > 0; now++ {
		best, start := 0, never
		for i, n := range waiting[:min(reach, len(waiting))] {
			ready := now
			for _, arg := range n.Operands() {
				ready = max(ready, done[arg])
			}
			if ready < start {
				best, start = i, ready
			}
		}
		n := waiting[best]
		now, done[n] = start, start+latency(n.Op)
		order = append(order, n)
		copy(waiting[1:], waiting[:best])
		waiting = waiting[1:]
	}
	return order
}

// latency is roughly how many other operations can start while op runs.
func latency(op ir.Op) int {
	switch {
	case op == ir.Div || op == ir.Sqrt || op == ir.Gather:
		return 30
	case op >= ir.AddInt && op <= ir.Rotl:
		return 2
	}
	return 6
}

package gen

import (
	"fmt"
	"slices"

	"github.com/covey-mesh/covey/kernels/lanes/internal/ir"
)

// machine is a vector back end: it spells out each step of a loop over lanes.
type machine interface {
	shape() shape
	// begin starts the loop, and end closes it around the stores that it asks for.
	begin()
	end(stores func())
	// fetch fills a register from memory.
	fetch(dst int, from operand)
	spill(src, slot int)
	// fromMemory reports whether n's second operand can stay in memory.
	fromMemory(n *ir.Node, second operand) bool
	// compute's dst is none of its operands if n is a gather or a choice.
	compute(dst int, n *ir.Node, args []operand)
	store(src int, place *ir.Node)
}

type shape struct {
	path  string // its name in package lanes
	lanes int
	// registers is how many hold values. The one after them is scratch.
	registers int
	// tails is whether it can compute fewer lanes than the loop's step.
	tails bool
}

// operand is where a value is: in a register, else in a stack slot, else
// still in the arguments or among the constants.
type operand struct {
	*ir.Node
	register, slot int
}

const none = -1

// assembly is one function being written.
type assembly struct {
	text
	*program
	pool []uint64
}

func (a *assembly) emit(format string, args ...any) { a.line("\t"+format, args...) }

// constant returns a constant's offset in its pool.
func (a *assembly) constant(n *ir.Node) int { return 8 * slices.Index(a.pool, n.Imm) }

// writeVector writes the assembly for one architecture, and the Go that picks
// a path and returns how many lanes it computed.
func (p *program) writeVector(stubs, asm *text, machines []func(*assembly) machine) {
	var cases text
	for _, newMachine := range machines {
		a := &assembly{program: p.rewrite(p.Interleave, false), pool: p.constants()}
		m := newMachine(a)
		s := m.shape()
		slots := allocate(m, schedule(a.nodes, s.registers), a.stores)
		// One slot more leaves room to align them.
		asm.line("\nTEXT ·%s%s(SB), 0, $%d-16\n%s\tRET", p.Name, s.path, (slots+1)*8*s.lanes, a.String())
		stubs.line("//go:noescape\nfunc %s%s(a *%[1]sArgs, n int)\n", p.Name, s.path)
		call := fmt.Sprintf("%s%s(a, n)", p.Name, s.path)
		if !s.tails {
			call = fmt.Sprintf("if n -= n %% %d; n > 0 { %s }", s.lanes*p.Interleave, call)
		}
		cases.line("case lanes.%s:\n%s\nreturn n", s.path, call)
	}
	stubs.line("func %sVector(a *%[1]sArgs, n int) int {\nswitch lanes.Active() {\n%s}\nreturn 0\n}\n", p.Name, cases.String())
}

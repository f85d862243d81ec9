package formula

import "github.com/covey-mesh/covey/kernels/lanes/internal/ir"

// Condition is true or false in each lane. As in Go, a comparison with a NaN is false.
type Condition struct {
	choose func(yes, no *ir.Node) *ir.Node
}

func compare(op ir.Op, a, b *ir.Node) Condition {
	return Condition{func(yes, no *ir.Node) *ir.Node {
		if yes == no {
			return yes
		}
		return ir.New(ir.Node{Op: op, Int: yes.Int, Args: [4]*ir.Node{a, b, yes, no}})
	}}
}

// Less is x < y.
func (x Float) Less(y Operand) Condition { return compare(ir.IfLess, float(x), float(y)) }

// Greater is x > y.
func (x Float) Greater(y Operand) Condition { return compare(ir.IfLess, float(y), float(x)) }

// AtMost is x <= y.
func (x Float) AtMost(y Operand) Condition { return compare(ir.IfAtMost, float(x), float(y)) }

// AtLeast is x >= y.
func (x Float) AtLeast(y Operand) Condition { return compare(ir.IfAtMost, float(y), float(x)) }

// Equal is x == y.
func (x Float) Equal(y Operand) Condition { return compare(ir.IfEqual, float(x), float(y)) }

// Less is i < j.
func (i Int) Less(j Operand) Condition { return compare(ir.IfLessInt, integer(i), integer(j)) }

// Equal is i == j.
func (i Int) Equal(j Operand) Condition { return compare(ir.IfEqualInt, integer(i), integer(j)) }

// Not is !c.
func (c Condition) Not() Condition {
	return Condition{func(yes, no *ir.Node) *ir.Node { return c.choose(no, yes) }}
}

// And is c && d. Each Select on it repeats both comparisons.
func (c Condition) And(d Condition) Condition {
	return Condition{func(yes, no *ir.Node) *ir.Node { return c.choose(d.choose(yes, no), no) }}
}

// Or is c || d.
func (c Condition) Or(d Condition) Condition { return c.Not().And(d.Not()).Not() }

// Select returns yes where c holds, and no elsewhere.
func (c Condition) Select(yes, no Operand) Float {
	if absent(yes) && absent(no) {
		return Float{}
	}
	return Float{c.choose(float(yes), float(no))}
}

// SelectInt is Select for integers.
func (c Condition) SelectInt(yes, no Operand) Int { return Int{c.choose(integer(yes), integer(no))} }

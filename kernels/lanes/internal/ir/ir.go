// Package ir is the graph of operations that package formula builds and
// package gen compiles.
package ir

import (
	"math"
	"math/bits"
	"sync/atomic"
)

// Op is what a node computes. Every value is 64 bits.
type Op int

const (
	Const   Op = iota // the bits Imm
	Uniform           // Field, the same in every lane
	Length            // the length of the table Field
	Load              // this lane's element of Field
	Gather            // element Args[0]+Imm of the table Field
	Cast              // the same bits as the other type
	Add
	Sub
	Mul
	Div
	Sqrt
	AddInt
	SubInt
	And
	Or
	Xor
	Shl // by Imm, as are Shr and Rotl
	Shr
	Rotl
	// A choice is Args[2] if Args[0] compares so with Args[1], or else Args[3].
	// Comparisons yield no value of their own, so one kind of register suffices.
	IfLess
	IfAtMost
	IfEqual
	IfLessInt
	IfEqualInt
)

// Kind is how a field maps to lanes.
type Kind int

const (
	Column Kind = iota // a slice with an element per lane
	Shared             // one value for all lanes
	Table              // a slice that any lane may index
)

// Field is one argument of a formula.
type Field struct {
	Name  string
	Kind  Kind
	Int   bool
	Count int // an array's length, or 0
	Width int // a table's least length
	Read  bool
	// Results has what is written to each element of the array, if anything.
	Results []*Node
}

// Node is one value.
type Node struct {
	Op    Op
	Int   bool
	Args  [4]*Node
	Imm   uint64
	Field *Field
	Index int // in Field's array
	Part  int // which of the interleaved vectors a Load reads
	// Order grows with each new node. Authors use values soon after making
	// them, so their order keeps fewer values alive than a walk of the graph.
	Order uint64
}

var made atomic.Uint64

// New stamps a node with its order, or returns its value if that is known.
func New(n Node) *Node {
	a, b := n.Args[0], n.Args[1]
	if n.Op > Gather && a.Op == Const && (b == nil || b.Op == Const) {
		if b == nil {
			b = &Node{Imm: n.Imm}
		}
		value := evaluate(n.Op, a.Imm, b.Imm)
		if n.Op >= IfLess {
			return n.Args[3-value]
		}
		n = Node{Op: Const, Int: n.Int, Imm: value}
	}
	n.Order = made.Add(1)
	return &n
}

// Operands returns the arguments that n has.
func (n *Node) Operands() []*Node {
	count := 0
	for count < len(n.Args) && n.Args[count] != nil {
		count++
	}
	return n.Args[:count]
}

func evaluate(op Op, a, b uint64) uint64 {
	x, y := math.Float64frombits(a), math.Float64frombits(b)
	float := func(v float64) uint64 {
		if math.IsNaN(v) {
			v = math.NaN() // so that every device generates the same files
		}
		return math.Float64bits(v)
	}
	truth := map[bool]uint64{true: 1}
	return [...]uint64{
		Cast: a, Add: float(x + y), Sub: float(x - y), Mul: float(x * y), Div: float(x / y), Sqrt: float(math.Sqrt(x)),
		AddInt: a + b, SubInt: a - b, And: a & b, Or: a | b, Xor: a ^ b,
		Shl: a << b, Shr: a >> b, Rotl: bits.RotateLeft64(a, int(b)),
		IfLess: truth[x < y], IfAtMost: truth[x <= y], IfEqual: truth[x == y],
		IfLessInt: truth[int64(a) < int64(b)], IfEqualInt: truth[a == b],
	}[op]
}

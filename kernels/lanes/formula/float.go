package formula

import (
	"fmt"
	"math"

	"github.com/covey-mesh/covey/kernels/lanes/internal/ir"
)

// Float is a float64 in each lane. The zero Float is a zero that costs nothing:
// adding it is skipped and a product with it is zero, so sums need no first
// term and sparse matrices no special code.
type Float struct{ n *ir.Node }

// Operand is a Float or an Int, as the operation needs, or a Go number.
type Operand any

// Const returns v in every lane.
func Const(v float64) Float {
	return Float{ir.New(ir.Node{Op: ir.Const, Imm: math.Float64bits(v)})}
}

func float(x Operand) *ir.Node {
	switch x := x.(type) {
	case Float:
		if x.n == nil {
			return Const(0).n
		}
		return x.n
	case float64:
		return Const(x).n
	case int:
		return Const(float64(x)).n
	}
	panic(fmt.Sprintf("formula: want a Float, float64 or int, not %T", x))
}

func (x Float) apply(op ir.Op, y Operand) Float {
	return Float{ir.New(ir.Node{Op: op, Args: [4]*ir.Node{float(x), float(y)}})}
}

func absent(x Operand) bool { return x == Float{} }

func isOne(x Operand) bool {
	n := float(x)
	return n.Op == ir.Const && n.Imm == math.Float64bits(1)
}

// Add returns x+y.
func (x Float) Add(y Operand) Float {
	switch {
	case absent(y):
		return x
	case absent(x):
		return Float{float(y)}
	}
	return x.apply(ir.Add, y)
}

// Sub returns x-y.
func (x Float) Sub(y Operand) Float {
	if absent(y) {
		return x
	}
	return x.apply(ir.Sub, y)
}

// Mul returns x*y.
func (x Float) Mul(y Operand) Float {
	switch {
	case absent(x) || absent(y):
		return Float{}
	case isOne(y):
		return x
	case isOne(x):
		return Float{float(y)}
	}
	return x.apply(ir.Mul, y)
}

// Div returns x/y. It costs about ten multiplications.
func (x Float) Div(y Operand) Float {
	if absent(x) || isOne(y) {
		return x
	}
	return x.apply(ir.Div, y)
}

// Sqrt returns the square root.
func (x Float) Sqrt() Float {
	return Float{ir.New(ir.Node{Op: ir.Sqrt, Args: [4]*ir.Node{float(x)}})}
}

// Neg returns -x.
func (x Float) Neg() Float { return x.Mul(-1) }

// Abs returns |x|.
func (x Float) Abs() Float { return x.Bits().And(int64(math.MaxInt64)).AsFloat() }

// Min returns y if y < x, and otherwise x. So a NaN x stays NaN.
func (x Float) Min(y Operand) Float { return x.Greater(y).Select(y, x) }

// Max returns y if y > x, and otherwise x. So a NaN x stays NaN.
func (x Float) Max(y Operand) Float { return x.Less(y).Select(y, x) }

// Bits returns the IEEE 754 bits. A NaN's bits differ between devices, so they
// must not reach an output.
func (x Float) Bits() Int {
	return Int{ir.New(ir.Node{Op: ir.Cast, Int: true, Args: [4]*ir.Node{float(x)}})}
}

// Adding rounder to a number within ±2**51 leaves it, rounded, in the low bits.
const rounder = 0x1.8p52

// Round returns the nearest integer, ties to even. It stops at ±2**51, and a
// NaN gives -2**51.
func (x Float) Round() Int {
	inRange := Const(-0x1p51).Max(x).Min(0x1p51)
	return inRange.Add(rounder).Bits().Sub(Const(rounder).Bits())
}

// Floor is like Round, but rounds down.
func (x Float) Floor() Int {
	nearest := x.Round()
	return x.Less(nearest.Float()).And(x.Greater(-0x1p51)).SelectInt(nearest.Sub(1), nearest)
}

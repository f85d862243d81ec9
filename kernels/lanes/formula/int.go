package formula

import (
	"fmt"

	"github.com/covey-mesh/covey/kernels/lanes/internal/ir"
)

// Int is an int64 in each lane. Its arithmetic wraps. The zero Int is 0.
type Int struct{ n *ir.Node }

func integer(i Operand) *ir.Node {
	switch i := i.(type) {
	case Int:
		if i.n == nil {
			return integer(0)
		}
		return i.n
	case int:
		return integer(int64(i))
	case int64:
		return ir.New(ir.Node{Op: ir.Const, Int: true, Imm: uint64(i)})
	}
	panic(fmt.Sprintf("formula: want an Int, int64 or int, not %T", i))
}

func (i Int) apply(op ir.Op, j Operand) Int {
	return Int{ir.New(ir.Node{Op: op, Int: true, Args: [4]*ir.Node{integer(i), integer(j)}})}
}

func (i Int) shift(op ir.Op, by int) Int {
	if by < 1 || by > 63 {
		panic(fmt.Sprintf("formula: a shift must be by 1 to 63 bits, not %d", by))
	}
	return Int{ir.New(ir.Node{Op: op, Int: true, Args: [4]*ir.Node{integer(i)}, Imm: uint64(by)})}
}

// Add returns i+j.
func (i Int) Add(j Operand) Int { return i.apply(ir.AddInt, j) }

// Sub returns i-j.
func (i Int) Sub(j Operand) Int { return i.apply(ir.SubInt, j) }

// And returns i&j.
func (i Int) And(j Operand) Int { return i.apply(ir.And, j) }

// Or returns i|j.
func (i Int) Or(j Operand) Int { return i.apply(ir.Or, j) }

// Xor returns i^j.
func (i Int) Xor(j Operand) Int { return i.apply(ir.Xor, j) }

// Shl shifts left.
func (i Int) Shl(by int) Int { return i.shift(ir.Shl, by) }

// Shr shifts right, bringing in zeros whatever the sign.
func (i Int) Shr(by int) Int { return i.shift(ir.Shr, by) }

// Rotl rotates left.
func (i Int) Rotl(by int) Int { return i.shift(ir.Rotl, by) }

// AsFloat returns the float64 that has these bits.
func (i Int) AsFloat() Float {
	return Float{ir.New(ir.Node{Op: ir.Cast, Args: [4]*ir.Node{integer(i)}})}
}

// Float converts an integer within ±2**51.
func (i Int) Float() Float { return i.Add(Const(rounder).Bits()).AsFloat().Sub(rounder) }

package gen

import (
	"fmt"

	"github.com/covey-mesh/covey/kernels/lanes/internal/ir"
)

// x86 is what AVX2 and AVX-512 share. AX points to the arguments, BX to the
// stack slots and SI to the constants; CX counts the lanes done and DI those left.
type x86 struct {
	*assembly
	form   shape
	prefix string // of a register's name
}

var x86Operations = map[ir.Op]string{
	ir.Add: "VADDPD", ir.Sub: "VSUBPD", ir.Mul: "VMULPD", ir.Div: "VDIVPD", ir.Sqrt: "VSQRTPD",
	ir.AddInt: "VPADDQ", ir.SubInt: "VPSUBQ", ir.And: "VPAND", ir.Or: "VPOR", ir.Xor: "VPXOR",
	ir.Shl: "VPSLLQ", ir.Shr: "VPSRLQ", ir.Rotl: "VPROLQ",
	ir.IfLess: "VCMPPD $0x11,", ir.IfAtMost: "VCMPPD $0x12,", ir.IfEqual: "VCMPPD $0x00,",
	ir.IfLessInt: "VPCMPGTQ", ir.IfEqualInt: "VPCMPEQQ",
}

func (x *x86) shape() shape { return x.form }

func (x *x86) name(register int) string { return fmt.Sprint(x.prefix, register) }

func (x *x86) size() int { return 8 * x.form.lanes }

func (x *x86) step() int { return x.form.lanes * x.Interleave }

// spell names an operand that is not an unread column.
func (x *x86) spell(o operand) string {
	switch {
	case o.register != none:
		return x.name(o.register)
	case o.slot != none:
		return fmt.Sprintf("%d(BX)", o.slot*x.size())
	case o.Op == ir.Const:
		return fmt.Sprintf("%d(SI)", x.constant(o.Node))
	}
	return fmt.Sprintf("%d(AX)", x.offset(o.Node))
}

// column returns the address of this step's lanes of a column.
func (x *x86) column(n *ir.Node) string {
	x.emit("MOVQ %d(AX), DX", x.offset(n))
	return fmt.Sprintf("%d(DX)(CX*8)", n.Part*x.size())
}

// element returns the addresses that a gather reads.
func (x *x86) element(n *ir.Node, index operand) string {
	x.emit("MOVQ %d(AX), DX", x.offset(n))
	return fmt.Sprintf("%d(DX)(%s*8)", 8*n.Imm, x.spell(index))
}

// startLoop leaves in R8 how many of this step's lanes exist.
func (x *x86) startLoop() {
	x.emit("MOVQ a+0(FP), AX")
	x.emit("MOVQ n+8(FP), DI")
	x.emit("LEAQ ·%sConstants(SB), SI", x.Name)
	x.emit("LEAQ %d(SP), BX", x.size()-1)
	x.emit("ANDQ $-%d, BX", x.size())
	x.emit("XORL CX, CX")
	x.line("loop:")
	x.emit("MOVQ $%d, R8", x.step())
	x.emit("CMPQ DI, R8")
	x.emit("CMOVQLT DI, R8")
}

func (x *x86) repeat() {
	x.emit("ADDQ $%d, CX", x.step())
	x.emit("SUBQ $%d, DI", x.step())
	x.emit("JGT loop")
	x.emit("VZEROUPPER")
}

// fetchShared fetches anything but an unread column, and reports whether it did.
func (x *x86) fetchShared(dst int, from operand) bool {
	switch {
	case from.slot != none:
		x.emit("VMOVAPD %s, %s", x.spell(from), x.name(dst))
	case from.Op != ir.Load:
		x.emit("VBROADCASTSD %s, %s", x.spell(from), x.name(dst))
	default:
		return false
	}
	return true
}

func (x *x86) spill(src, slot int) { x.emit("VMOVAPD %s, %d(BX)", x.name(src), slot*x.size()) }

// plain writes an operation whose operands need no more than their names.
func (x *x86) plain(mnemonic, dst string, n *ir.Node, args []operand) {
	switch {
	case n.Imm != 0:
		x.emit("%s $%d, %s, %s", mnemonic, n.Imm, x.spell(args[0]), dst)
	case len(args) == 1:
		x.emit("%s %s, %s", mnemonic, x.spell(args[0]), dst)
	case n.Op == ir.IfLessInt: // there is only "greater"
		x.emit("%s %s, %s, %s", mnemonic, x.spell(args[0]), x.spell(args[1]), dst)
	default:
		x.emit("%s %s, %s, %s", mnemonic, x.spell(args[1]), x.spell(args[0]), dst)
	}
}

// extremum writes a choice between the two floats compared, if n is one.
// VMINPD and VMAXPD yield their second operand on a tie or a NaN, as it must.
func (x *x86) extremum(dst int, n *ir.Node, args []operand) bool {
	switch a, b := n.Args[0], n.Args[1]; {
	case n.Op == ir.IfLess && n.Args == [4]*ir.Node{a, b, a, b}:
		x.plain("VMINPD", x.name(dst), n, args[2:])
	case n.Op == ir.IfLess && n.Args == [4]*ir.Node{a, b, b, a}:
		x.plain("VMAXPD", x.name(dst), n, args[2:])
	default:
		return false
	}
	return true
}

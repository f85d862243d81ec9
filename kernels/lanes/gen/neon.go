package gen

import (
	"fmt"

	"github.com/covey-mesh/covey/kernels/lanes/internal/ir"
)

// neon points R0 to the arguments, R1 to the stack slots and R2 to the
// constants; R3 counts the bytes done in a column and R4 the lanes left. R5, R6
// and V31 are scratch.
type neon struct{ *assembly }

func newNEON(a *assembly) machine { return neon{a} }

// Go's assembler lacks most of these, so all are written as their encodings.
var neonOperations = map[ir.Op]struct {
	mnemonic string
	code     uint32
}{
	ir.Add: {"fadd", 0x4e60d400}, ir.Sub: {"fsub", 0x4ee0d400}, ir.Mul: {"fmul", 0x6e60dc00},
	ir.Div: {"fdiv", 0x6e60fc00}, ir.Sqrt: {"fsqrt", 0x6ee1f800},
	ir.AddInt: {"add", 0x4ee08400}, ir.SubInt: {"sub", 0x6ee08400},
	ir.And: {"and", 0x4e201c00}, ir.Or: {"orr", 0x4ea01c00}, ir.Xor: {"eor", 0x6e201c00},
	ir.IfLess: {"fcmgt", 0x6ee0e400}, ir.IfAtMost: {"fcmge", 0x6e60e400}, ir.IfEqual: {"fcmeq", 0x4e60e400},
	ir.IfLessInt: {"cmgt", 0x4ee03400}, ir.IfEqualInt: {"cmeq", 0x6ee08c00},
}

func (neon) shape() shape { return shape{path: "NEON", lanes: 2, registers: 31} }

func (x neon) begin() {
	x.emit("MOVD a+0(FP), R0")
	x.emit("MOVD n+8(FP), R4")
	x.emit("ADD $16, RSP, R1") // past the saved link register
	x.emit("MOVD $·%sConstants(SB), R2", x.Name)
	x.emit("MOVD $0, R3")
	x.line("loop:")
}

func (x neon) end(stores func()) {
	stores()
	x.emit("ADD $%d, R3", 16*x.Interleave)
	x.emit("SUBS $%d, R4", 2*x.Interleave)
	x.emit("BGT loop")
}

func (x neon) column(n *ir.Node) string {
	x.emit("MOVD %d(R0), R5", x.offset(n))
	x.emit("ADD R3, R5")
	return fmt.Sprintf("%d(R5)", 16*n.Part)
}

func (x neon) fetch(dst int, from operand) {
	switch {
	case from.slot != none:
		x.emit("FMOVQ %d(R1), F%d", 16*from.slot, dst)
	case from.Op == ir.Load:
		x.emit("FMOVQ %s, F%d", x.column(from.Node), dst)
	case from.Op == ir.Const:
		x.broadcast(dst, "R2", x.constant(from.Node))
	default:
		x.broadcast(dst, "R0", x.offset(from.Node))
	}
}

func (x neon) broadcast(dst int, base string, offset int) {
	x.emit("ADD $%d, %s, R5", offset, base)
	x.emit("VLD1R (R5), [V%d.D2]", dst)
}

func (x neon) spill(src, slot int) { x.emit("FMOVQ F%d, %d(R1)", src, 16*slot) }

func (x neon) store(src int, place *ir.Node) { x.emit("FMOVQ F%d, %s", src, x.column(place)) }

func (neon) fromMemory(*ir.Node, operand) bool { return false }

// word writes an operation on a destination and one or two sources.
func (x neon) word(op ir.Op, registers ...int) {
	code, comment := neonOperations[op].code, neonOperations[op].mnemonic
	for i, r := range registers {
		code |= uint32(r) << [...]int{0, 5, 16}[i]
		comment += fmt.Sprint(" v", r)
	}
	x.emit("WORD $%#08x // %s", code, comment)
}

func (x neon) compute(dst int, n *ir.Node, args []operand) {
	a := args[0].register
	switch {
	case n.Op == ir.Gather:
		x.emit("MOVD %d(R0), R5", x.offset(n))
		x.emit("ADD $%d, R5", 8*n.Imm)
		for lane := range 2 {
			x.emit("VMOV V%d.D[%d], R6", a, lane)
			x.emit("ADD R6<<3, R5, R6")
			x.emit("VLD1 (R6), V%d.D[%d]", dst, lane)
		}
	case n.Op >= ir.IfLess:
		x.word(n.Op, dst, args[1].register, a) // there is only "greater"
		x.emit("VBSL V%d.B16, V%d.B16, V%d.B16", args[3].register, args[2].register, dst)
	case n.Op == ir.Shl:
		x.emit("VSHL $%d, V%d.D2, V%d.D2", n.Imm, a, dst)
	case n.Op == ir.Shr:
		x.emit("VUSHR $%d, V%d.D2, V%d.D2", n.Imm, a, dst)
	case n.Op == ir.Rotl:
		x.emit("VUSHR $%d, V%d.D2, V31.D2", 64-n.Imm, a)
		x.emit("VSHL $%d, V%d.D2, V%d.D2", n.Imm, a, dst)
		x.word(ir.Or, dst, dst, 31)
	case n.Op == ir.Sqrt:
		x.word(n.Op, dst, a)
	default:
		x.word(n.Op, dst, a, args[1].register)
	}
}

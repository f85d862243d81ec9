package gen

import "github.com/covey-mesh/covey/kernels/lanes/internal/ir"

// avx2 keeps Y14 and Y15 as scratch.
type avx2 struct {
	x86
	masked bool // whether stores are those of a last, partial step
}

func newAVX2(a *assembly) machine {
	return &avx2{x86: x86{a, shape{path: "AVX2", lanes: 4, registers: 14, tails: true}, "Y"}}
}

// avx2Data declares 16 words of ones followed by 16 of zeros.
func avx2Data() string {
	var data text
	for word := range 16 {
		data.line("DATA mask<>+%d(SB)/8, $-1", 8*word)
	}
	return data.String() + "GLOBL mask<>(SB), RODATA|NOPTR, $256\n"
}

// begin points R9 into that data, at a mask of the lanes that exist.
func (x *avx2) begin() {
	x.startLoop()
	x.emit("NEGQ R8")
	x.emit("LEAQ mask<>+128(SB), R9")
	x.emit("LEAQ (R9)(R8*8), R9")
}

// end keeps masked stores for the last step, since some CPUs take 20 times as long over them.
func (x *avx2) end(stores func()) {
	x.emit("CMPQ DI, $%d", x.step())
	x.emit("JLT partial")
	stores()
	x.repeat()
	x.emit("RET")
	x.line("partial:")
	x.masked = true
	stores()
	x.emit("VZEROUPPER")
}

func (x *avx2) mask(n *ir.Node) { x.emit("VMOVDQU %d(R9), Y15", n.Part*x.size()) }

func (x *avx2) fetch(dst int, from operand) {
	if !x.fetchShared(dst, from) {
		x.mask(from.Node)
		x.emit("VMASKMOVPD %s, Y15, Y%d", x.column(from.Node), dst)
	}
}

func (x *avx2) store(src int, place *ir.Node) {
	if x.masked {
		x.mask(place)
		x.emit("VMASKMOVPD Y%d, Y15, %s", src, x.column(place))
	} else {
		x.emit("VMOVUPD Y%d, %s", src, x.column(place))
	}
}

func (x *avx2) fromMemory(n *ir.Node, second operand) bool {
	return n.Op < ir.IfLess && second.slot != none
}

func (x *avx2) compute(dst int, n *ir.Node, args []operand) {
	switch {
	case x.extremum(dst, n, args):
	case n.Op == ir.Gather:
		x.emit("VPCMPEQQ Y15, Y15, Y15")
		x.emit("VPXOR Y%d, Y%[1]d, Y%[1]d", dst) // or the gather waits for its old value
		x.emit("VGATHERQPD Y15, %s, Y%d", x.element(n, args[0]), dst)
	case n.Op >= ir.IfLess:
		x.plain(x86Operations[n.Op], "Y15", n, args)
		x.emit("VBLENDVPD Y15, %s, %s, Y%d", x.spell(args[2]), x.spell(args[3]), dst)
	case n.Op == ir.Rotl:
		x.emit("VPSRLQ $%d, %s, Y15", 64-n.Imm, x.spell(args[0]))
		x.plain("VPSLLQ", x.name(dst), n, args)
		x.emit("VPOR Y15, Y%d, Y%[1]d", dst)
	default:
		x.plain(x86Operations[n.Op], x.name(dst), n, args)
	}
}

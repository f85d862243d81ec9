package gen

import "github.com/covey-mesh/covey/kernels/lanes/internal/ir"

// avx512 needs only AVX-512F. K1 is scratch, and K2 onward mark the lanes
// that exist in each interleaved vector.
type avx512 struct {
	x86
	compared comparison // what K1 holds
}

type comparison struct {
	op   ir.Op
	a, b *ir.Node
}

func newAVX512(a *assembly) machine {
	return &avx512{x86: x86{a, shape{path: "AVX512", lanes: 8, registers: 31, tails: true}, "Z"}}
}

func (x *avx512) begin() {
	x.startLoop()
	x.emit("XORL DX, DX")
	x.emit("BTSQ R8, DX")
	x.emit("DECQ DX")
	for part := range x.Interleave {
		x.emit("KMOVW DX, K%d", 2+part)
		x.emit("SHRQ $8, DX")
	}
}

func (x *avx512) end(stores func()) {
	stores()
	x.repeat()
}

func (x *avx512) fetch(dst int, from operand) {
	if !x.fetchShared(dst, from) {
		x.emit("VMOVUPD.Z %s, K%d, Z%d", x.column(from.Node), 2+from.Part, dst)
	}
}

func (x *avx512) store(src int, place *ir.Node) {
	x.emit("VMOVUPD Z%d, K%d, %s", src, 2+place.Part, x.column(place))
}

func (x *avx512) fromMemory(n *ir.Node, second operand) bool {
	return n.Op < ir.IfLess && (second.slot != none || second.Op < ir.Load)
}

func (x *avx512) compute(dst int, n *ir.Node, args []operand) {
	mnemonic := x86Operations[n.Op]
	switch {
	case x.extremum(dst, n, args):
	case n.Op == ir.Gather:
		x.compared = comparison{}
		x.emit("KXNORW K0, K0, K1")
		x.emit("VPXORQ Z%d, Z%[1]d, Z%[1]d", dst) // or the gather waits for its old value
		x.emit("VGATHERQPD %s, K1, Z%d", x.element(n, args[0]), dst)
	case n.Op >= ir.IfLess:
		if c := (comparison{n.Op, n.Args[0], n.Args[1]}); c != x.compared {
			x.compared = c
			x.plain(mnemonic, "K1", n, args)
		}
		x.emit("VBLENDMPD %s, %s, K1, Z%d", x.spell(args[2]), x.spell(args[3]), dst)
	default:
		if n.Op == ir.And || n.Op == ir.Or || n.Op == ir.Xor {
			mnemonic += "Q"
		}
		if len(args) == 2 && args[1].register == none && args[1].slot == none {
			mnemonic += ".BCST"
		}
		x.plain(mnemonic, x.name(dst), n, args)
	}
}

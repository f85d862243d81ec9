// Package lanes chooses which code runs a formula: scalar Go, AVX2, AVX-512 or
// NEON. All give the same bits, apart from which NaN a NaN is.
//
// A formula is written once, with package formula, in a small program that
// package gen turns into all four. For a package heat, heat/formulas/main.go is:
//
//	func main() {
//		gen.Main("heat", gen.Func{Name: "cool", Doc: "cools t for dt.", Trace: cool})
//	}
//
//	func cool(f *formula.Func) {
//		t, dt := f.In("t"), f.Uniform("dt")
//		rate := formula.Exp(formula.Const(-1e4).Div(t))
//		f.Out("t", t.Sub(rate.Mul(dt)).Max(2.7))
//		f.Out("rate", t.Greater(1e3).Select(rate, 0))
//	}
//
// With the line "//go:generate go run ./formulas" in package heat, go generate
// writes files named formulas*, which are committed and which declare:
//
//	type coolArgs struct {
//		t    []float64
//		dt   float64
//		rate []float64
//	}
//
//	func cool(n int, a *coolArgs) // computes elements 0 to n-1, for any n
//
// The generated code imports only this package, so neither the formulas nor
// the generator are in the binary.
package lanes

import (
	"os"
	"runtime"

	"golang.org/x/sys/cpu"
)

// Path is one kind of generated code. Its value is what COVEY_CPU calls it.
type Path string

const (
	Scalar Path = "scalar"
	AVX2   Path = "avx2"
	AVX512 Path = "avx512"
	NEON   Path = "neon"
)

var active = choose(os.Getenv("COVEY_CPU"), available())

// available lists the paths that this CPU runs, slowest first.
func available() []Path {
	switch {
	case runtime.GOARCH == "arm64":
		return []Path{Scalar, NEON}
	case runtime.GOARCH != "amd64" || !cpu.X86.HasAVX2:
		return []Path{Scalar}
	case cpu.X86.HasAVX512F:
		return []Path{Scalar, AVX2, AVX512}
	}
	return []Path{Scalar, AVX2}
}

func choose(wanted string, paths []Path) Path {
	for _, p := range paths {
		if string(p) == wanted {
			return p
		}
	}
	return paths[len(paths)-1]
}

// Active returns the path in use: the one that COVEY_CPU names if this CPU
// runs it, and otherwise the fastest.
func Active() Path { return active }

// Each makes every path that this CPU runs active in turn, scalar first, for
// tests and benchmarks. No formula may be running when it moves on.
//
//	for path := range lanes.Each {
//		t.Run(string(path), ...)
//	}
func Each(yield func(Path) bool) {
	defer func(before Path) { active = before }(active)
	for _, active = range available() {
		if !yield(active) {
			return
		}
	}
}

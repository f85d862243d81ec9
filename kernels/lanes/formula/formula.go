// Package formula records arithmetic for package gen to compile. Package lanes
// has an example.
//
// A formula is ordinary Go that runs once, under go generate: its loops unroll
// and its helper functions inline. Repeated subexpressions are computed once
// and unused ones never. Each operation rounds as IEEE 754 says, and none is
// fused or reordered. There are no branches: both sides of a Select are computed.
package formula

import (
	"fmt"

	"github.com/covey-mesh/covey/kernels/lanes/internal/ir"
)

// Func collects a formula's arguments, each of which becomes a struct field.
// Every input is read before any output is written, so an input and an output
// may share a name, or a slice, to update it in place.
type Func struct {
	// Fields is for package gen.
	Fields []*ir.Field
}

func (f *Func) field(want ir.Field) *ir.Field {
	for _, have := range f.Fields {
		if have.Name == want.Name {
			if have.Kind != want.Kind || have.Int != want.Int || have.Count != want.Count {
				panic(fmt.Sprintf("formula: %s is declared with two types", want.Name))
			}
			return have
		}
	}
	f.Fields = append(f.Fields, &want)
	return &want
}

func (f *Func) read(op ir.Op, want ir.Field, index int) *ir.Node {
	field := f.field(want)
	field.Read = true
	return ir.New(ir.Node{Op: op, Int: want.Int, Field: field, Index: index})
}

func (f *Func) write(want ir.Field, results ...*ir.Node) {
	field := f.field(want)
	if field.Results != nil {
		panic(fmt.Sprintf("formula: %s is written twice", want.Name))
	}
	field.Results = results
}

// In reads a []float64 with an element per lane.
func (f *Func) In(name string) Float {
	return Float{f.read(ir.Load, ir.Field{Name: name}, 0)}
}

// InInt reads an []int64 with an element per lane.
func (f *Func) InInt(name string) Int {
	return Int{f.read(ir.Load, ir.Field{Name: name, Int: true}, 0)}
}

// Ins reads a [count][]float64.
func (f *Func) Ins(name string, count int) []Float {
	values := make([]Float, count)
	for i := range values {
		values[i] = Float{f.read(ir.Load, ir.Field{Name: name, Count: count}, i)}
	}
	return values
}

// Uniform reads a float64 that all lanes share.
func (f *Func) Uniform(name string) Float {
	return Float{f.read(ir.Uniform, ir.Field{Name: name, Kind: ir.Shared}, 0)}
}

// Lookup reads width consecutive values, starting at element at, from a
// []float64 that all lanes share. An index that would leave the table is moved
// to its nearer end. Each value that the formula uses costs a vector gather.
func (f *Func) Lookup(name string, at Int, width int) []Float {
	length := f.read(ir.Length, ir.Field{Name: name, Kind: ir.Table}, 0)
	length.Int = true
	table := length.Field
	table.Width = max(table.Width, width)
	last := Int{length}.Sub(width)
	at = at.Less(0).SelectInt(0, last.Less(at).SelectInt(last, at))
	values := make([]Float, width)
	for i := range values {
		values[i] = Float{ir.New(ir.Node{Op: ir.Gather, Args: [4]*ir.Node{at.n}, Field: table, Imm: uint64(i)})}
	}
	return values
}

// Out writes a []float64.
func (f *Func) Out(name string, x Float) { f.write(ir.Field{Name: name}, float(x)) }

// OutInt writes an []int64.
func (f *Func) OutInt(name string, i Int) { f.write(ir.Field{Name: name, Int: true}, integer(i)) }

// Outs writes a [len(xs)][]float64.
func (f *Func) Outs(name string, xs []Float) {
	results := make([]*ir.Node, len(xs))
	for i, x := range xs {
		results[i] = float(x)
	}
	f.write(ir.Field{Name: name, Count: len(xs)}, results...)
}

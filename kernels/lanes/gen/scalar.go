package gen

import (
	"fmt"
	"math"
	"strings"

	"github.com/covey-mesh/covey/kernels/lanes/internal/ir"
)

// An explicit float64 conversion forbids the compiler to fuse a product with a
// sum. Quotients need it too: dividing by a power of two becomes a product.
var goOperations = map[ir.Op]string{
	ir.Add: "%s + %s", ir.Sub: "%s - %s", ir.Mul: "float64(%s * %s)", ir.Div: "float64(%s / %s)", ir.Sqrt: "math.Sqrt(%s)",
	ir.AddInt: "%s + %s", ir.SubInt: "%s - %s", ir.And: "%s & %s", ir.Or: "%s | %s", ir.Xor: "%s ^ %s",
	ir.Shl: "%s << %d", ir.Shr: "int64(uint64(%s) >> %d)", ir.Rotl: "int64(bits.RotateLeft64(uint64(%s), %d))",
	ir.IfLess: "%s < %s", ir.IfAtMost: "%s <= %s", ir.IfEqual: "%s == %s", ir.IfLessInt: "%s < %s", ir.IfEqualInt: "%s == %s",
}

func goType(isInt bool) string {
	if isInt {
		return "int64"
	}
	return "float64"
}

func (p *program) fieldType(f *ir.Field) string {
	t := goType(f.Int)
	if f.Kind == ir.Table || f.Kind == ir.Column && !p.Single {
		t = "[]" + t
	}
	if f.Count > 0 {
		t = fmt.Sprintf("[%d]%s", f.Count, t)
	}
	return t
}

// place is the Go expression for the argument that n names.
func (p *program) place(n *ir.Node) string {
	s := n.Field.Name
	if n.Field.Count > 0 {
		s += fmt.Sprintf("[%d]", n.Index)
	}
	switch {
	case p.Single:
		return s
	case n.Field.Kind == ir.Column:
		return "a." + s + "[i]"
	}
	return "a." + s
}

func goConstant(n *ir.Node) string {
	v := math.Float64frombits(n.Imm)
	switch {
	case n.Int:
		return fmt.Sprintf("%#x", int64(n.Imm))
	case math.IsNaN(v) || math.IsInf(v, 0) || v == 0 && math.Signbit(v):
		return fmt.Sprintf("math.Float64frombits(%#x)", n.Imm)
	}
	return fmt.Sprint(v)
}

// writeBody computes one lane, and returns the expression for each node.
func (p *program) writeBody(out *text) map[*ir.Node]string {
	names := map[*ir.Node]string{}
	for i, n := range p.nodes {
		name := fmt.Sprint("v_", i)
		var args []any
		for _, arg := range n.Operands() {
			args = append(args, names[arg])
		}
		switch {
		case n.Op == ir.Const:
			name = goConstant(n)
		case n.Op == ir.Uniform || n.Op == ir.Load:
			out.line("%s := %s", name, p.place(n))
		case n.Op == ir.Length:
			out.line("%s := int64(len(%s))", name, p.place(n))
		case n.Op == ir.Gather:
			out.line("%s := %s[%s+%d]", name, p.place(n), args[0], n.Imm)
		case n.Op == ir.Cast && n.Int:
			out.line("%s := int64(math.Float64bits(%s))", name, args[0])
		case n.Op == ir.Cast:
			out.line("%s := math.Float64frombits(uint64(%s))", name, args[0])
		case n.Op >= ir.IfLess:
			out.line("%s := %s(%s)", name, goType(n.Int), args[3])
			out.line("if %s { %s = %s }", fmt.Sprintf(goOperations[n.Op], args[:2]...), name, args[2])
		case n.Imm != 0:
			out.line("%s := %s", name, fmt.Sprintf(goOperations[n.Op], args[0], n.Imm))
		default:
			out.line("%s := %s", name, fmt.Sprintf(goOperations[n.Op], args...))
		}
		names[n] = name
	}
	return names
}

func (p *program) writeSingle(out *text) {
	var params, types []string
	for _, f := range p.fields {
		if f.Read {
			params = append(params, f.Name+" "+p.fieldType(f))
		}
		if f.Results != nil {
			types = append(types, p.fieldType(f))
		}
	}
	out.line("// %s %s", p.Name, p.Doc)
	out.line("func %s(%s) (%s) {", p.Name, strings.Join(params, ", "), strings.Join(types, ", "))
	names := p.writeBody(out)
	results := ""
	for _, s := range p.stores {
		f := s.place.Field
		if f.Count > 0 && s.place.Index == 0 {
			results += p.fieldType(f) + "{"
		}
		results += names[s.value]
		if s.place.Index == f.Count-1 {
			results += "}"
		}
		results += ", "
	}
	out.line("return %s\n}\n", strings.TrimSuffix(results, ", "))
}

func (p *program) writeBatch(out *text) {
	out.line("type %sArgs struct {", p.Name)
	for _, f := range p.fields {
		out.line("%s %s", f.Name, p.fieldType(f))
	}
	out.line("}\n\n// %s %s", p.Name, p.Doc)
	out.line("func %s(n int, a *%[1]sArgs) {\nif n <= 0 { return }", p.Name)
	out.line("// The assembly checks no bounds.")
	for _, f := range p.fields {
		switch {
		case f.Count > 0:
			out.line("for _, column := range &a.%s { _ = column[n-1] }", f.Name)
		case f.Kind == ir.Column:
			out.line("_ = a.%s[n-1]", f.Name)
		case f.Kind == ir.Table:
			out.line("_ = a.%s[%d]", f.Name, f.Width-1)
		}
	}
	out.line("for i := %sVector(a, n); i < n; i++ {", p.Name)
	names := p.writeBody(out)
	for _, s := range p.stores {
		out.line("%s = %s", p.place(&s.place), names[s.value])
	}
	out.line("}\n}\n\nvar %sConstants = [...]uint64{", p.Name)
	for _, bits := range p.constants() {
		out.line("%#016x,", bits)
	}
	out.line("}\n")
}

package reuse

import "github.com/covey-mesh/covey/kernels"

// move names a row of one table, and its place in another.
type move struct{ from, to uint32 }

// copyRows copies rows between tables that have the same fields.
func copyRows(to, from *kernels.Table, moves []move) {
	for i := range to.Columns {
		dst, src := &to.Columns[i], &from.Columns[i]
		copyValues(&dst.Floats, src.Floats, moves, to.Rows)
		copyValues(&dst.Ints, src.Ints, moves, to.Rows)
		copyValues(&dst.Bools, src.Bools, moves, to.Rows)
		copyValues(&dst.Texts, src.Texts, moves, to.Rows)
		copyValues(&dst.Missing, src.Missing, moves, to.Rows)
	}
	copyValues(&to.Errors, from.Errors, moves, to.Rows)
}

func copyValues[T any](to *[]T, from []T, moves []move, rows int) {
	if len(from) == 0 {
		return
	}
	if *to == nil {
		*to = make([]T, rows)
	}
	dst := *to
	for _, m := range moves {
		dst[m.to] = from[m.from]
	}
}

package results

import (
	"io"
	"iter"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

// rowGroupCells bounds a row group, which is held in memory until it is full.
const rowGroupCells = 1 << 21

func writeParquet(w io.Writer, m *project.Manifest, batches iter.Seq2[Chunk, error]) error {
	file := parquet.NewWriter(w, parquetSchema(m), parquet.Compression(&parquet.Snappy))
	var values []parquet.Value
	cells := 0
	for batch, err := range batches {
		if err != nil {
			return err
		}
		rows := batch.Outputs.Rows
		tasks := kernels.Column{Field: kernels.Field{Type: kernels.Int}, Ints: make([]int64, rows)}
		for row := range rows {
			tasks.Ints[row] = int64(batch.First) + int64(row)
		}
		failures := kernels.Column{Field: kernels.Field{Type: kernels.Text}, Texts: batch.Outputs.Errors}
		columns := slices.Concat([]kernels.Column{tasks}, m.Grid(batch.First, batch.end()).Columns,
			batch.Outputs.Columns, []kernels.Column{failures})
		values = slices.Grow(values[:0], rows)[:rows]
		for i, writer := range file.ColumnWriters() {
			fillValues(values, &columns[i])
			if i > len(m.Params) {
				markNulls(values, i, batch.Outputs, i == len(columns)-1)
			}
			if _, err := writer.WriteRowValues(values); err != nil {
				return err
			}
		}
		if cells += rows * len(columns); cells >= rowGroupCells {
			if err := file.Flush(); err != nil {
				return err
			}
			cells = 0
		}
	}
	return file.Close()
}

func fillValues(values []parquet.Value, c *kernels.Column) {
	for row, v := range c.Floats {
		values[row] = parquet.DoubleValue(v)
	}
	for row, v := range c.Ints {
		values[row] = parquet.Int64Value(v)
	}
	for row, v := range c.Bools {
		values[row] = parquet.BooleanValue(v)
	}
	for row, v := range c.Texts {
		values[row] = parquet.ByteArrayValue([]byte(v))
	}
}

// markNulls keeps an optional column's values only for the tasks that failed, or only for the others.
func markNulls(values []parquet.Value, column int, outputs *kernels.Table, keepFailed bool) {
	null := parquet.NullValue().Level(0, 0, column)
	for row := range values {
		if keepFailed == (outputs.Error(row) != "") {
			values[row] = values[row].Level(0, 1, column)
		} else {
			values[row] = null
		}
	}
}

func parquetSchema(m *project.Manifest) *parquet.Schema {
	leaves := map[kernels.Type]parquet.Node{
		kernels.Float: parquet.Leaf(parquet.DoubleType),
		kernels.Int:   parquet.Int(64),
		kernels.Bool:  parquet.Leaf(parquet.BooleanType),
		kernels.Text:  parquet.Encoded(parquet.String(), &parquet.Plain),
	}
	nodes := []parquet.Node{parquet.Encoded(parquet.Int(64), &parquet.DeltaBinaryPacked)}
	for i := range m.Params {
		nodes = append(nodes, leaves[m.Params[i].Type])
	}
	for _, f := range m.Outputs {
		nodes = append(nodes, parquet.Optional(leaves[f.Type]))
	}
	nodes = append(nodes, parquet.Optional(leaves[kernels.Text]))

	root := orderedGroup{Group: parquet.Group{}}
	for i, name := range columnNames(m) {
		root.Group[name] = nodes[i]
		root.fields = append(root.fields, parquet.Group{name: nodes[i]}.Fields()...)
	}
	return parquet.NewSchema("results", root)
}

// orderedGroup keeps its columns in order, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

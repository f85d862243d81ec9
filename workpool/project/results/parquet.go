package results

import (
	"io"
	"iter"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/covey-mesh/covey/kernels"
)

// These bound a row group, which is held in memory until it is full.
const rowGroupCells, rowGroupBytes = 1 << 21, 32 << 20

func writeParquet(w io.Writer, s *shape, batches iter.Seq2[batch, error]) error {
	required := 1
	if s.grid {
		required += len(s.inputs)
	}
	file := newParquetFile(w, withoutFiles(s.columns()), required, s.Program != nil || !s.grid)
	var tasks []int64
	for b, err := range batches {
		if err != nil {
			return err
		}
		for _, p := range b.pieces {
			if s.grid {
				p.inputs = s.Grid(p.First, p.end())
			}
			tasks = tasks[:0]
			for task := p.First; task < p.end(); task++ {
				tasks = append(tasks, int64(task))
			}
			file.add(0, &kernels.Table{Rows: len(tasks), Columns: []kernels.Column{{Field: kernels.Field{Type: kernels.Int}, Ints: tasks}}})
			file.add(1, p.inputs)
			file.add(1+len(s.inputs), p.Outputs)
			file.addErrors(p.Outputs)
		}
		if err := file.write(b); err != nil {
			return err
		}
	}
	return file.Close()
}

// parquetFile gathers the values of a batch, and writes them together.
type parquetFile struct {
	*parquet.Writer
	// The first required columns have no nulls.
	required int
	values   [][]parquet.Value
	numbers  []float64
	// cells and bytes are the row group's.
	cells, bytes int
}

// newParquetFile starts a file. With longText, it keeps no least and greatest text, which the footer would hold whole.
func newParquetFile(w io.Writer, fields []kernels.Field, required int, longText bool) *parquetFile {
	options := []parquet.WriterOption{parquet.Compression(&parquet.Snappy)}
	root := orderedGroup{Group: parquet.Group{}}
	for i, f := range fields {
		node := parquetNode(f.Type)
		if i >= required {
			node = parquet.Optional(node)
		} else if i == 0 {
			node = parquet.Encoded(node, &parquet.DeltaBinaryPacked)
		}
		if longText && (f.Type == kernels.Text || f.Type == kernels.JSON) {
			options = append(options, parquet.SkipPageBounds(f.Name), parquet.SkipPageStatistics(f.Name))
		}
		root.Group[f.Name] = node
		root.fields = append(root.fields, parquet.Group{f.Name: node}.Fields()...)
	}
	options = append(options, parquet.NewSchema("results", root))
	return &parquetFile{Writer: parquet.NewWriter(w, options...), required: required, values: make([][]parquet.Value, len(fields))}
}

func parquetNode(t kernels.Type) parquet.Node {
	switch t {
	case kernels.Float:
		return parquet.Leaf(parquet.DoubleType)
	case kernels.Int:
		return parquet.Int(64)
	case kernels.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case kernels.Array:
		return parquet.List(parquet.Leaf(parquet.DoubleType))
	case kernels.JSON:
		return parquet.Encoded(parquet.JSON(), &parquet.Plain)
	}
	return parquet.Encoded(parquet.String(), &parquet.Plain)
}

// add takes a table's columns as the file's, from first on.
func (f *parquetFile) add(first int, t *kernels.Table) {
	for i := range t.Columns {
		c, at := &t.Columns[i], first+i
		if c.Type == kernels.Array {
			f.addLists(at, t, c)
			continue
		}
		values := f.grow(at, t.Rows)
		if fillValues(values, c); at < f.required {
			continue
		}
		null := parquet.NullValue().Level(0, 0, at)
		for row := range values {
			if t.Has(c, row) {
				values[row] = values[row].Level(0, 1, at)
			} else {
				values[row] = null
			}
		}
	}
}

// grow returns room for more of a column's values.
func (f *parquetFile) grow(at, n int) []parquet.Value {
	have := len(f.values[at])
	f.values[at] = slices.Grow(f.values[at], n)[:have+n]
	return f.values[at][have:]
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
		if c.Type == kernels.JSON {
			values[row] = parquet.ByteArrayValue(c.AppendJSON(nil, row))
		} else {
			values[row] = parquet.ByteArrayValue([]byte(v))
		}
	}
}

// addLists uses the levels of definition 0 for null, 1 for an empty list and 2 for an element.
func (f *parquetFile) addLists(at int, t *kernels.Table, c *kernels.Column) {
	for row, array := range c.Texts {
		switch {
		case !t.Has(c, row):
			f.grow(at, 1)[0] = parquet.NullValue().Level(0, 0, at)
		case array == "":
			f.grow(at, 1)[0] = parquet.NullValue().Level(0, 1, at)
		default:
			f.numbers = kernels.AppendNumbers(f.numbers[:0], array)
			values := f.grow(at, len(f.numbers))
			for i, v := range f.numbers {
				values[i] = parquet.DoubleValue(v).Level(min(i, 1), 2, at)
			}
		}
	}
}

// addErrors takes a table's task errors as the last column.
func (f *parquetFile) addErrors(t *kernels.Table) {
	at := len(f.values) - 1
	values, null := f.grow(at, t.Rows), parquet.NullValue().Level(0, 0, at)
	for row := range values {
		if values[row] = null; t.Error(row) != "" {
			values[row] = parquet.ByteArrayValue([]byte(t.Errors[row])).Level(0, 1, at)
		}
	}
}

// write writes what was added, which is the batch.
func (f *parquetFile) write(b batch) error {
	for i, column := range f.ColumnWriters() {
		if _, err := column.WriteRowValues(f.values[i]); err != nil {
			return err
		}
		if b.bytes > 0 {
			clear(f.values[i]) // or they would keep long texts in memory
		}
		f.values[i] = f.values[i][:0]
	}
	f.cells, f.bytes = f.cells+b.rows*len(f.values), f.bytes+b.bytes
	if f.cells < rowGroupCells && f.bytes < rowGroupBytes {
		return nil
	}
	f.cells, f.bytes = 0, 0
	return f.Flush()
}

// orderedGroup keeps its columns in order, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

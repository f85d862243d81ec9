package results

import (
	"bufio"
	"io"

	"github.com/covey-mesh/covey/kernels"
)

// WriteTable writes a table that is not one of tasks, so it has just its own
// columns, and a line of JSONL is one flat object. Rows stand in for tasks in
// the names of its files.
func WriteTable(w io.Writer, f Format, t *kernels.Table, files *Files) error {
	t, err := files.take(Chunk{Outputs: t})
	if err != nil {
		return err
	}
	if f == Parquet {
		file := newParquetFile(w, t.Fields(), 0, true)
		for from, size := 0, batchCells/len(t.Columns); from < t.Rows; from += size {
			part := t.Slice(from, min(from+size, t.Rows))
			file.add(0, part)
			if err := file.write(batch{rows: part.Rows}); err != nil {
				return err
			}
		}
		return file.Close()
	}
	out, s := bufio.NewWriter(w), style{json: f == JSONL, loose: true}
	if !s.json {
		out.Write(csvHeader(t.Fields()))
	}
	var line []byte
	slots := s.slots(nil, t)
	for row := range t.Rows {
		if line = s.appendRow(line[:0], slots, row); s.json {
			line = endObject(line, 0)
			out.Write(line)
		} else {
			out.Write(line[1:])
		}
		out.WriteByte('\n')
	}
	return out.Flush()
}

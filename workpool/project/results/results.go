// Package results writes a project's results as CSV, JSONL or Parquet, and
// names them with a digest.
package results

import (
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

// Format is a file format for results.
type Format string

const (
	CSV     Format = "csv"
	JSONL   Format = "jsonl"
	Parquet Format = "parquet"
)

// ParseFormat returns the format of that name.
func ParseFormat(name string) (Format, error) {
	if f := Format(strings.ToLower(name)); f.ContentType() != "" {
		return f, nil
	}
	return "", fmt.Errorf("unknown format %.40q%s", name, project.Advice(name, []string{string(CSV), string(JSONL), string(Parquet)}))
}

// FormatOf returns the format that a file's extension names.
func FormatOf(filename string) (Format, bool) {
	extension := strings.TrimPrefix(filepath.Ext(filename), ".")
	if strings.EqualFold(extension, "ndjson") {
		return JSONL, true
	}
	f, err := ParseFormat(extension)
	return f, err == nil
}

// ContentType returns the format's media type.
func (f Format) ContentType() string {
	switch f {
	case CSV:
		return "text/csv; charset=utf-8"
	case JSONL:
		return "application/x-ndjson"
	case Parquet:
		return "application/vnd.apache.parquet"
	}
	return ""
}

// Chunk holds the outputs of consecutive tasks, from task First on.
type Chunk struct {
	First   uint64
	Outputs *kernels.Table
	// Logs belong to failed rows of Outputs. Nodes may differ on them.
	Logs []kernels.Log
}

func (c Chunk) end() uint64 {
	return c.First + uint64(c.Outputs.Rows)
}

// Write streams the chunks, which come in task order, to w. It only reads them.
// It stops at the first error, and writes nothing if that comes before any chunk.
func Write(w io.Writer, f Format, m *project.Manifest, chunks iter.Seq2[Chunk, error]) error {
	batches := rebatch(m, chunks)
	switch f {
	case CSV:
		return writeLines(w, m, csvLayout(m), batches)
	case JSONL:
		return writeLines(w, m, jsonLayout(m), batches)
	case Parquet:
		return writeParquet(w, m, batches)
	}
	return fmt.Errorf("unknown format %q", f)
}

// batchCells sizes a batch: worth a goroutine, yet small enough to stay in cache.
const batchCells = 1 << 15

// rebatch splits large chunks and joins small ones that follow each other. Batches
// end at the same tasks however the chunks do, since a Parquet file's bytes depend on that.
func rebatch(m *project.Manifest, chunks iter.Seq2[Chunk, error]) iter.Seq2[Chunk, error] {
	size := batchCells / (len(m.Params) + len(m.Outputs) + 2)
	return func(yield func(Chunk, error) bool) {
		joined := Chunk{Outputs: kernels.NewTable(m.Outputs, 0)}
		flush := func() bool {
			full := joined
			if full.Outputs.Rows == 0 {
				return true
			}
			joined.Outputs = kernels.NewTable(m.Outputs, 0)
			return yield(full, nil)
		}
		for c, err := range chunks {
			if err != nil {
				yield(Chunk{}, err)
				return
			}
			if c.First != joined.end() && !flush() {
				return
			}
			for from := 0; from < c.Outputs.Rows; {
				to := min(from+size-joined.Outputs.Rows, c.Outputs.Rows)
				part := Chunk{First: c.First + uint64(from), Outputs: c.Outputs.Slice(from, to)}
				if joined.Outputs.Rows == 0 {
					joined.First = part.First
				}
				if part.Outputs.Rows == size {
					joined = part
				} else {
					joined.Outputs.Append(part.Outputs)
				}
				if from = to; joined.Outputs.Rows == size && !flush() {
					return
				}
			}
		}
		flush()
	}
}

// columnNames returns the columns of a flat table: task, inputs, outputs, error.
func columnNames(m *project.Manifest) []string {
	names := []string{"task"}
	for i := range m.Params {
		names = append(names, m.Params[i].Name)
	}
	for _, f := range m.Outputs {
		name := f.Name
		for slices.Contains(names, name) {
			name = "out_" + name
		}
		names = append(names, name)
	}
	return append(names, "error")
}

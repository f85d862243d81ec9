// Package results writes a project's results as CSV, JSONL or Parquet with
// their files, and names them with a digest.
package results

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/covey-mesh/covey/workpool/project"
)

// Format is a file format for results.
type Format string

const (
	CSV     Format = "csv"
	JSONL   Format = "jsonl"
	Parquet Format = "parquet"
	// PNG is only for the picture that package reduce stitches.
	PNG Format = "png"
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
	case PNG:
		return "image/png"
	}
	return ""
}

// Refusal says why sound results cannot be given in the form asked for.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Refuse returns a Refusal.
func Refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Write streams a set to w, and only reads its chunks. For a program's CSV or
// Parquet it reads them twice. It stops at the first error, and writes nothing
// if that comes before any chunk.
func Write(w io.Writer, f Format, set Set, files *Files) error {
	if f != CSV && f != JSONL && f != Parquet {
		return Refuse("results cannot be written as %s", f)
	}
	s, err := shapeOf(set, f)
	if err != nil {
		return err
	}
	batches := s.batches(set, files, f == Parquet)
	if f == Parquet {
		return writeParquet(w, s, batches)
	}
	return writeLines(w, s, style{json: f == JSONL}, batches)
}

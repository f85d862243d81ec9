package results

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/covey-mesh/covey/kernels"
)

// DefaultFolder is where results say that their files are, if nothing else is asked for.
const DefaultFolder = "files"

// Files stands between results and the files among their outputs.
type Files struct {
	// Folder, with slashes, begins the path that results show for each file.
	Folder string
	// Save, unless nil, gets each file once. No two get the same name, on any
	// file system, and a name has no folder in it.
	Save func(name, content string) error
	// Count is the files so far.
	Count uint64
}

// SaveAll goes through a set's files, without writing its results.
func (f *Files) SaveAll(set Set) error {
	return set.Each(func(c Chunk) error {
		_, err := f.take(c)
		return err
	})
}

// File returns one task's file, under its own name, which is empty if there is none.
func (s Set) File(task uint64, output string) (name, content string, err error) {
	err = s.Only([]uint64{task}).Each(func(c Chunk) error {
		if column := c.Outputs.Column(output); column != nil {
			name, content, _ = fileAt(c.Outputs, column, 0)
		}
		return nil
	})
	return name, content, err
}

func mayHoldFiles(c kernels.Column) bool { return c.Type == kernels.File || c.Type == kernels.JSON }

func fileAt(t *kernels.Table, c *kernels.Column, row int) (name, content string, found bool) {
	if !t.Has(c, row) || c.Type != kernels.File && (c.Type != kernels.JSON || c.Texts[row][0] != '{') {
		return "", "", false
	}
	if c, row = c.Own(row); c.Type == kernels.File {
		name, content = kernels.SplitFile(c.Texts[row])
	}
	return name, content, c.Type == kernels.File
}

// take saves a chunk's files, and returns its outputs with their paths in their place.
func (f *Files) take(c Chunk) (*kernels.Table, error) {
	if !slices.ContainsFunc(c.Outputs.Columns, mayHoldFiles) {
		return c.Outputs, nil
	}
	t := c.Outputs.Slice(0, c.Outputs.Rows)
	columns := slices.DeleteFunc(byName(nil, t), func(c *kernels.Column) bool { return !mayHoldFiles(*c) })
	for _, column := range columns {
		column.Texts = slices.Clone(column.Texts)
	}
	type file struct {
		column        *kernels.Column
		name, content string
	}
	var found []file
	for row := range t.Rows {
		found = found[:0]
		for _, column := range columns {
			if name, content, ok := fileAt(t, column, row); ok {
				found = append(found, file{column, name, content})
			}
		}
		for i, file := range found {
			// The numbers alone keep names apart, whatever a file system takes for the same letter.
			prefix := strconv.FormatUint(c.First+uint64(row), 10) + "-"
			if len(found) > 1 {
				prefix += strconv.Itoa(i+1) + "-"
			}
			name := prefix + strings.Map(unescaped, file.name)
			if f.Count++; f.Save != nil {
				if err := f.Save(name, file.content); err != nil {
					return nil, err
				}
			}
			cell := path.Join(f.Folder, name)
			if isFormula(cell) {
				cell = "./" + cell
			}
			if file.column.Type == kernels.JSON {
				cell = string(kernels.AppendJSONText(nil, cell))
			}
			file.column.Texts[row] = cell
		}
	}
	for _, column := range columns {
		if column.Type == kernels.File {
			column.Type = kernels.Text
		}
	}
	return t, nil
}

// unescaped replaces the characters for which CSV would alter a path.
func unescaped(r rune) rune {
	if r == ';' || r > unicode.MaxASCII && unicode.In(r, unicode.Zl, unicode.Zp) {
		return '_'
	}
	return r
}

// withoutFiles returns fields as take leaves them.
func withoutFiles(fields []kernels.Field) []kernels.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		if fields[i].Type == kernels.File {
			fields[i].Type = kernels.Text
		}
	}
	return fields
}

package jsonl

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/covey-mesh/covey/kernels"
)

// fullError is the error of each task whose outputs its block has no room for.
const fullError = "the block's outputs are too large: lower block_size"

// plainName names the one output of a program that writes no JSON object.
const plainName = "output"

// Outputs gathers the answers to some tasks, in order, into a table that packs
// to no more than kernels.MaxBlockOutput. An answer that it cannot keep becomes
// a task error.
type Outputs struct {
	// Digits, unless 0, is how many significant digits floats keep.
	Digits int
	// Folder is nil for a module.
	Folder Folder

	builder
	members []member
	errors  []string
	full    bool
}

// Folder is where a command ran.
type Folder interface {
	// Output returns the file at a path that the answer to a row names. An error is that task's.
	Output(row int, path string) ([]byte, error)
	// Scrub removes the folder's own path, which differs between devices, from a message.
	Scrub(message string) string
}

// NewOutputs prepares for the answers to so many tasks.
func NewOutputs(rows int) *Outputs {
	room := kernels.MaxBlockOutput - columnRoom - int64(rows*(len(fullError)+textRoom))
	return &Outputs{builder: builder{height: rows, room: room}}
}

// Full reports whether every further answer will become a task error.
func (o *Outputs) Full() bool { return o.full }

// Fail adds a task error.
func (o *Outputs) Fail(message string) {
	if o.errors == nil {
		o.errors = make([]string, o.height)
	}
	message = strings.ToValidUTF8(message[:min(len(message), kernels.MaxText)], "")
	// Every row has room for fullError.
	if o.room -= int64(len(message) - len(fullError)); o.room < 0 || o.full {
		o.full, message = true, fullError
	}
	o.errors[o.rows] = message
	o.rows++
}

// Add adds the answer in a trimmed line. If that is no answer, it adds nothing,
// and the error completes the words "a line that".
func (o *Outputs) Add(line []byte) (err error) {
	if o.members, err = parse(o.members[:0], line, o.Digits); err != nil {
		return err
	}
	if message := o.takeError(); message != "" {
		o.Fail(message)
		return nil
	}
	for i := range o.members {
		if m := &o.members[i]; m.kind == kernels.JSON {
			if err := o.file(m); err != nil {
				o.Fail("output " + string(kernels.AppendJSONText(nil, string(m.name))) + " " + err.Error())
				return nil
			}
		}
	}
	o.commit()
	return nil
}

// takeError removes the member named error, unless it is a measure of error.
func (o *Outputs) takeError() (message string) {
	for i := len(o.members) - 1; i >= 0; i-- {
		m := &o.members[i]
		if string(m.name) != "error" || m.kind.IsNumber() || m.kind == kernels.Array && m.text != "" {
			continue
		}
		if m.kind == kernels.Text {
			message = cmp.Or(m.text, message)
		} else if m.truth || m.kind == kernels.JSON {
			message = string(m.appendJSON(nil))
		}
		o.members = slices.Delete(o.members, i, i+1)
	}
	if message != "" && o.Folder != nil {
		return cmp.Or(o.Folder.Scrub(message), message)
	}
	return message
}

// AddAll is Add for all that a program wrote for one task, which may be an
// object over several lines, or else one value, text or binary file.
func (o *Outputs) AddAll(written []byte) error {
	m, text := member{name: []byte(plainName)}, Trim(written)
	s := scanner{data: text, digits: o.Digits}
	if !utf8.Valid(text) && text[0] != '{' {
		m.value = value{kind: kernels.File, text: kernels.FileValue(plainName, written)}
	} else if bytes.HasPrefix(text, []byte("{")) {
		return o.Add(text)
	} else if s.value(&m.value); len(text) > 0 && s.end() != nil {
		for line := range bytes.Lines(text) {
			if _, err := parse(o.members[:0], Trim(line), 0); err == nil {
				return ErrSyntax // an answer, and a stray line
			}
		}
		m.value = value{kind: kernels.Text, text: strings.ReplaceAll(string(text), "\r\n", "\n")}
	}
	o.members = append(o.members[:0], m)
	o.commit()
	return nil
}

// AddTable adds the answers that another Outputs gathered.
func (o *Outputs) AddTable(t *kernels.Table) {
	names := make([][]byte, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = []byte(c.Name)
	}
	for row := range t.Rows {
		if message := t.Error(row); message != "" {
			o.full = o.full || message == fullError
			o.Fail(message)
			continue
		}
		o.members = o.members[:0]
		for i := range t.Columns {
			if c := &t.Columns[i]; t.Has(c, row) {
				o.members = append(o.members, member{names[i], valueAt(c, row)})
			}
		}
		o.commit()
	}
}

func valueAt(c *kernels.Column, row int) value {
	switch c.Type {
	case kernels.Float:
		return value{kind: c.Type, float: c.Floats[row]}
	case kernels.Int:
		return value{kind: c.Type, integer: c.Ints[row]}
	case kernels.Bool:
		return value{kind: c.Type, truth: c.Bools[row]}
	}
	return value{kind: c.Type, text: c.Texts[row]}
}

func (o *Outputs) commit() {
	err := errFull
	if !o.full {
		err = o.add(o.members)
	}
	if err != nil {
		o.full = errors.Is(err, errFull)
		o.Fail("the task's output " + err.Error())
	}
}

// Table returns the answers, with the columns in the order first written. Tasks
// that have none yet get the error fullError.
func (o *Outputs) Table() *kernels.Table {
	for o.rows < o.height {
		o.Fail(fullError)
	}
	t := o.table()
	t.Errors = o.errors
	return t
}

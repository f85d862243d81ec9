package project

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project/sheet"
)

const (
	// MaxTasksBody bounds the text of tasks that are added at once.
	MaxTasksBody = 32 << 20
	// MaxAddedBytes bounds them once packed.
	MaxAddedBytes = 8 << 20
	maxAddedTasks = 100_000
)

var errTooManyTasks = fmt.Errorf("over %d tasks, or %d MiB when stored, are added at once; send them in several lots", maxAddedTasks, MaxAddedBytes>>20)

// ReadTasks reads tasks to add to the project, from a JSON array, JSON lines or
// CSV. They may leave out an input that has one value. Every error is a *FileError.
func (m *Manifest) ReadTasks(body []byte) (t *kernels.Table, err error) {
	plain := bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	switch {
	case len(body) > MaxTasksBody:
		err = fmt.Errorf("the tasks are over the limit of %d MiB", MaxTasksBody>>20)
	case len(plain) == 0:
		err = errors.New("there are no tasks: give a JSON array, JSON lines or CSV")
	case plain[0] == '[' || plain[0] == '{':
		t, err = m.tasksFromJSON(plain)
	default:
		t, err = m.tasksFromCSV(body)
	}
	if err == nil {
		err = m.CheckTasks(t)
	}
	if err != nil {
		return nil, &FileError{Message: escaped(err.Error())}
	}
	return t, nil
}

// CheckTasks asks whether tasks from a peer that may lie can be added to the project.
func (m *Manifest) CheckTasks(t *kernels.Table) error {
	switch {
	case m.Table != nil && m.Table.Folder:
		return errors.New("tasks cannot be added to a project with a folder, since each needs a file")
	case t.Rows == 0:
		return errors.New("there are no tasks")
	case t.Rows > maxAddedTasks || len(t.Pack(nil)) > MaxAddedBytes:
		return errTooManyTasks
	case t.Errors != nil || !slices.EqualFunc(t.Fields(), m.InputFields(), func(a, b kernels.Field) bool { return a.Name == b.Name && a.Type == b.Type }):
		return errors.New("the tasks do not have the project's inputs")
	case m.Program != nil:
		return nil
	}
	for _, c := range t.Columns {
		for row := range t.Rows {
			switch {
			case c.Type != kernels.Text && !t.Has(&c, row):
				return fmt.Errorf("task %d has no value for %q, which a built-in kernel needs", row+1, c.Name)
			case c.Type == kernels.Text && len(c.Texts[row]) > kernels.MaxText:
				return fmt.Errorf("task %d has over %d bytes in %q", row+1, kernels.MaxText, c.Name)
			case c.Type == kernels.Float && (math.IsNaN(c.Floats[row]) || math.IsInf(c.Floats[row], 0)):
				return fmt.Errorf("task %d does not have a finite number for %q", row+1, c.Name)
			}
		}
	}
	return nil
}

// input returns the place among the fields of one that a task names.
func input(name string, fields []kernels.Field) (int, error) {
	if i := slices.IndexFunc(fields, func(f kernels.Field) bool { return f.Name == name }); i >= 0 {
		return i, nil
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	if reserved(name) {
		name = "in_" + name
	}
	if i := slices.Index(names, columnFor(name, names)); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("it is not an input of the project%s", Advice(name, names[:min(len(names), maxParams)]))
}

// leftOut returns the values of an input that some tasks do not give.
func (m *Manifest) leftOut(name string, rows int) (kernels.Column, error) {
	for i := range m.Params {
		if a := &m.Params[i]; a.Name == name && a.Count == 1 {
			return a.Values(0, rows), nil
		}
	}
	return kernels.Column{}, fmt.Errorf("%q is missing; only an input with one value in the project may be left out", name)
}

func (m *Manifest) tasksFromCSV(body []byte) (*kernels.Table, error) {
	fields := m.InputFields()
	s, err := sheet.Scan(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }, sheet.Options{
		Column: func(name string) (sheet.Column, error) {
			i, err := input(name, fields)
			if err != nil {
				return sheet.Column{}, err
			}
			return sheet.Column{Name: fields[i].Name, Type: fields[i].Type}, nil
		},
	})
	if err != nil {
		return nil, err
	}
	if s.Rows > maxAddedTasks || s.Rows*len(fields) > MaxAddedBytes {
		return nil, errTooManyTasks
	}
	t := kernels.NewTable(s.Fields, 0)
	for rows, err := range s.Read(partBytes) {
		if err != nil {
			return nil, err
		}
		t.Append(rows)
	}
	all := &kernels.Table{Rows: t.Rows, Columns: make([]kernels.Column, len(fields))}
	for i, f := range fields {
		if c := t.Column(f.Name); c != nil {
			all.Columns[i] = *c
		} else if all.Columns[i], err = m.leftOut(f.Name, t.Rows); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (m *Manifest) tasksFromJSON(body []byte) (*kernels.Table, error) {
	fields, in := m.InputFields(), json.NewDecoder(bytes.NewReader(body))
	array := body[0] == '['
	if array {
		_, _ = in.Token()
	}
	t := kernels.NewTable(fields, 0)
	for in.More() {
		if t.Rows == maxAddedTasks || t.Rows*len(fields) > MaxAddedBytes {
			return nil, errTooManyTasks
		}
		task, err := m.taskFromJSON(in, fields)
		if err != nil {
			return nil, fmt.Errorf("task %d: %w", t.Rows+1, err)
		}
		t.Append(task)
	}
	if rest := string(bytes.TrimSpace(body[in.InputOffset():])); array && rest != "]" || !array && rest != "" {
		return nil, fmt.Errorf("the JSON does not end as it should after task %d, but with %s", t.Rows, quote(rest))
	}
	return t, nil
}

func (m *Manifest) taskFromJSON(in *json.Decoder, fields []kernels.Field) (*kernels.Table, error) {
	if open, err := in.Token(); err != nil || open != json.Delim('{') {
		return nil, errors.New(`it is not a JSON object such as {"x": 1.5}`)
	}
	task := &kernels.Table{Rows: 1, Columns: make([]kernels.Column, len(fields))}
	for in.More() {
		key, err := in.Token()
		var raw json.RawMessage
		if err == nil {
			err = in.Decode(&raw)
		}
		if err != nil {
			return nil, fmt.Errorf("it is not JSON: %w", err)
		}
		name, _ := key.(string)
		i, err := input(name, fields)
		if err == nil && task.Columns[i].Name != "" {
			err = errors.New("it is given twice")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", quote(name), err)
		}
		if task.Columns[i], err = valueFromJSON(fields[i], raw); err != nil {
			return nil, err
		}
	}
	_, err := in.Token()
	if err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	for i, f := range fields {
		if task.Columns[i].Name == "" {
			if task.Columns[i], err = m.leftOut(f.Name, 1); err != nil {
				return nil, err
			}
		}
	}
	return task, nil
}

// valueFromJSON holds a value to the rules of the project file.
func valueFromJSON(f kernels.Field, raw []byte) (c kernels.Column, err error) {
	c = kernels.NewTable([]kernels.Field{f}, 1).Columns[0]
	v := &value{name: f.Name, line: 1, kind: unstable.Integer, text: string(raw)}
	switch raw[0] {
	case 'n':
		c.Missing = []bool{true}
		return c, nil
	case '"':
		v.kind, _ = unstable.String, json.Unmarshal(raw, &v.text)
	case 't', 'f':
		v.kind = unstable.Bool
	case '[':
		v.kind = unstable.Array
	case '{':
		v.kind = unstable.Table
	default:
		if strings.ContainsAny(v.text, ".eE") || f.Type == kernels.Float && len(v.text) > 18 {
			v.kind = unstable.Float // JavaScript writes 1e20 in full
		}
	}
	switch f.Type {
	case kernels.Float:
		c.Floats[0], err = v.asFloat()
	case kernels.Int:
		c.Ints[0], err = v.asInt()
	case kernels.Bool:
		c.Bools[0], err = v.asBool()
	default:
		c.Texts[0], err = v.asText()
	}
	if mistake, ok := errors.AsType[*FileError](err); ok {
		err = errors.New(mistake.Message)
	}
	return c, err
}

package project

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project/sheet"
)

// tableWriter stores a table's parts or, with no compressor, only counts them.
type tableWriter struct {
	Table
	put        func(io.Reader) (record.Blob, error)
	compressor *zstd.Encoder
	compressed []byte
}

func (p *parser) newTableWriter(fields []kernels.Field) *tableWriter {
	w := &tableWriter{Table: Table{Fields: fields}, put: p.Put}
	if p.used == nil {
		w.compressor = must(zstd.NewWriter(nil,
			zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(partBytes)))
	}
	return w
}

func (w *tableWriter) add(rows int, encode func() []byte) (err error) {
	part := TablePart{Rows: uint64(rows)}
	if w.compressor != nil {
		w.compressed = w.compressor.EncodeAll(encode(), w.compressed[:0])
		part.Blob, err = w.put(bytes.NewReader(w.compressed))
	}
	w.Parts = append(w.Parts, part)
	return err
}

// checkCrossing asks whether rows with these fields can be crossed with the parameters.
func (p *parser) checkCrossing(v *value, fields []kernels.Field, rows int) error {
	for _, f := range fields {
		if params := p.root.child("params"); params != nil && params.child(f.Name) != nil {
			return params.child(f.Name).errorf("is also given by the %s; keep one", v.key())
		}
	}
	if n := p.m.combinations(); n > maxTasks/uint64(rows) {
		return v.errorf("makes too many tasks: its %d rows times %d combinations of parameters are over the limit of 10^15", rows, n)
	}
	return nil
}

// alone refuses a second source of rows.
func (p *parser) alone(v *value, others ...string) error {
	for _, key := range others {
		if p.root.child(key) != nil {
			return v.errorf("and %q cannot both give the tasks; keep one", key)
		}
	}
	return nil
}

func (p *parser) readTable(v *value) (*Table, error) {
	if err := p.alone(v, "search"); err != nil {
		return nil, err
	}
	named, options, err := readTableOptions(v)
	if err != nil {
		return nil, err
	}
	file, err := p.findOne(named)
	if err != nil {
		return nil, err
	}
	if file.Size > sheet.MaxBytes {
		return nil, named.errorf("names %s, which is over the limit of %d GiB", quote(file.Path), sheet.MaxBytes>>30)
	}
	if p.used != nil {
		p.blind = true
		_, err := p.store(named, file, true)
		return nil, err
	}
	blame := func(err error) error {
		if _, ours := errors.AsType[*FileError](err); ours {
			return err
		}
		return &FileError{Key: "table", Message: escaped(file.Path + ": " + err.Error())}
	}
	warn := func(message string) { p.warn("%s", escaped(file.Path+": "+message)) }
	options.Column = func(name string) (sheet.Column, error) { return p.column(name, warn) }
	options.Warn = warn
	s, err := sheet.Scan(func() (io.ReadCloser, error) { return p.open(named, file) }, options)
	if err != nil {
		return nil, blame(err)
	}
	if err := p.checkCrossing(v, s.Fields, s.Rows); err != nil {
		return nil, err
	}
	for _, f := range s.Fields {
		if p.m.Program == nil && !takes(p.kernel, f) {
			warn("the column " + quote(f.Name) + ", of " + string(f.Type) + ", is not a parameter of " + p.kernel.Name + ", and is only carried into the results")
		}
	}
	w := p.newTableWriter(s.Fields)
	var packed []byte
	for rows, err := range s.Read(partBytes) {
		if err != nil {
			return nil, blame(err)
		}
		for row := range rows.Rows {
			w.Widest = max(w.Widest, rowBytes(rows, row))
		}
		if err := w.add(rows.Rows, func() []byte { packed = rows.Pack(packed[:0]); return packed }); err != nil {
			return nil, err
		}
	}
	return new(w.Table), nil
}

// readTableOptions returns the value that names the table's file, and how to read that.
func readTableOptions(table *value) (file *value, o sheet.Options, err error) {
	if table.kind != unstable.Table {
		return table, o, nil
	}
	if err := tableKeys.check(table); err != nil {
		return nil, o, err
	}
	choose := func(v *value, choices ...string) (string, error) {
		if choice := spelled(v.text, choices); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", v.wrongType(`"` + strings.Join(choices, `" or "`) + `"`)
	}
	for _, v := range table.children {
		switch v.name {
		case "file":
			file = v
		case "header":
			var line uint64
			line, err = v.asCount(sheet.MaxTitleLines)
			o.Header = int(line)
		case "decimal":
			o.Decimal, err = choose(v, ".", ",")
		case "dates":
			o.Dates, err = choose(v, sheet.DayFirst, sheet.MonthFirst)
		case "text":
			o.Text, err = readEach(v.items(), (*value).asText)
		case "encoding":
			o.Encoding, err = v.asText()
		}
		if err != nil {
			return nil, o, err
		}
	}
	if file == nil {
		err = table.errorf(`has no "file"`)
	}
	return file, o, err
}

// column decides what a header's name stands for.
func (p *parser) column(name string, warn func(string)) (sheet.Column, error) {
	names := paramNames(p.kernel)
	if i := slices.Index(names, columnFor(name, names)); i >= 0 {
		param := p.kernel.Params[i]
		// A built-in kernel cannot tell a missing value from zero.
		return sheet.Column{Name: param.Name, Type: param.Type, Default: param.Default, Required: param.Required || p.m.Program == nil}, nil
	}
	var c sheet.Column
	if c.Name = name; reserved(name) {
		c.Name = "in_" + name
		warn("the column " + quote(name) + " goes by " + quote(c.Name) + ", since the results have their own of that name")
	}
	if err := checkName(name, maxColumnName); err != nil {
		return c, errors.New("its name " + err.Error())
	}
	// A unit in brackets may not be the kernel's, so it is never just dropped.
	bare, _, _ := strings.Cut(strings.ReplaceAll(name, "[", "("), "(")
	if likely := Suggest(strings.TrimSpace(bare), names); likely != "" {
		return c, errors.New("it is an unknown parameter of " + p.kernel.Name + "; did you mean " + quote(likely) + "? If it is only a label, name it less like that")
	}
	return c, nil
}

// columnFor returns the name that a header means, in any letter case and with spaces for underscores.
func columnFor(header string, names []string) string {
	if name := spelled(header, names); slices.Contains(names, name) {
		return name
	}
	return spelled(strings.NewReplacer(" ", "_", "-", "_").Replace(header), names)
}

package kernels

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"unicode/utf8"
)

// ErrMalformed reports bytes that are not an encoding of the expected rows.
var ErrMalformed = errors.New("malformed output")

const canonicalNaN = 0x7ff8000000000000

// Encode appends the canonical bytes of rows from up to to: the task errors,
// then each column. Failed rows are zeroed and every NaN is the same NaN, so
// equal results are equal bytes.
func (t *Table) Encode(dst []byte, from, to int) []byte {
	dst = binary.AppendUvarint(dst, uint64(t.Failures(from, to)))
	for row, message := range cut(t.Errors, from, to) {
		if message != "" {
			dst = appendText(binary.AppendUvarint(dst, uint64(row)), message)
		}
	}
	for i := range t.Columns {
		c := &t.Columns[i]
		dst = slices.Grow(dst, 8*(to-from))
		switch c.Type {
		case Float:
			for row := from; row < to; row++ {
				dst = appendFloat(dst, valueOrZero(t, c.Floats, row))
			}
		case Int:
			for row := from; row < to; row++ {
				dst = binary.LittleEndian.AppendUint64(dst, uint64(valueOrZero(t, c.Ints, row)))
			}
		case Bool:
			for row := from; row < to; row++ {
				var b byte
				if valueOrZero(t, c.Bools, row) {
					b = 1
				}
				dst = append(dst, b)
			}
		default:
			for row := from; row < to; row++ {
				dst = appendText(dst, valueOrZero(t, c.Texts, row))
			}
		}
	}
	return dst
}

func valueOrZero[T any](t *Table, values []T, row int) (zero T) {
	if t.Error(row) != "" {
		return zero
	}
	return values[row]
}

func appendFloat(dst []byte, v float64) []byte {
	bits := math.Float64bits(v)
	if math.IsNaN(v) {
		bits = canonicalNaN
	}
	return binary.LittleEndian.AppendUint64(dst, bits)
}

func appendText(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// Decode appends the rows that Encode wrote. After an error, t is spoiled.
func (t *Table) Decode(data []byte, rows int) error { return t.decode(data, rows, MaxText) }

func (t *Table) decode(data []byte, rows, longestText int) error {
	// Every column spends a byte on each row, which bounds what a lie can allocate.
	if rows < 0 || len(t.Columns) > 0 && rows > len(data) {
		return ErrMalformed
	}
	r := reader{data: data}
	first := t.grow(rows)
	for failed := r.uvarint(); failed > 0 && !r.bad; failed-- {
		row, message := r.uvarint(), r.text(MaxText)
		if row >= uint64(rows) || message == "" {
			return ErrMalformed
		}
		t.Fail(first+int(row), message)
	}
	for i := range t.Columns {
		c := &t.Columns[i]
		switch c.Type {
		case Float:
			c.Floats = slices.Grow(c.Floats, rows)
			for b := r.take(8 * uint64(rows)); len(b) >= 8; b = b[8:] {
				c.Floats = append(c.Floats, math.Float64frombits(binary.LittleEndian.Uint64(b)))
			}
		case Int:
			c.Ints = slices.Grow(c.Ints, rows)
			for b := r.take(8 * uint64(rows)); len(b) >= 8; b = b[8:] {
				c.Ints = append(c.Ints, int64(binary.LittleEndian.Uint64(b)))
			}
		case Bool:
			for _, b := range r.take(uint64(rows)) {
				c.Bools = append(c.Bools, b != 0)
			}
		case Text:
			for range rows {
				c.Texts = append(c.Texts, r.text(longestText))
			}
		default:
			for range rows {
				b := r.take(r.uvarint())
				r.bad = r.bad || len(b) > 0 && !wellFormed(c.Type, b)
				c.Texts = append(c.Texts, string(b))
			}
		}
	}
	if r.bad || len(r.data) > 0 {
		return ErrMalformed
	}
	return nil
}

// reader consumes bytes, and remembers whether it ever ran short.
type reader struct {
	data []byte
	bad  bool
}

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.data)) {
		r.bad = true
		return nil
	}
	b := r.data[:n]
	r.data = r.data[n:]
	return b
}

func (r *reader) uvarint() uint64 {
	v, n := binary.Uvarint(r.data)
	if n <= 0 {
		r.bad = true
		return 0
	}
	r.data = r.data[n:]
	return v
}

func (r *reader) text(longest int) string {
	b := r.take(r.uvarint())
	if len(b) > longest || !utf8.Valid(b) {
		r.bad = true
	}
	return string(b)
}

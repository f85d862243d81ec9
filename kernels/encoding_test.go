package kernels

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestEncodingIsTheseBytes(t *testing.T) {
	table := NewTable(everyType, 2)
	table.Columns[0].Floats[0], table.Columns[1].Ints[0], table.Columns[2].Bools[0], table.Columns[3].Texts[0] = 1, -2, true, "hi"
	table.Fail(1, "no")
	zeros := strings.Repeat("\x00", 8)
	want := "\x01\x01\x02no" + "\x00\x00\x00\x00\x00\x00\xf0\x3f" + zeros + "\xfe\xff\xff\xff\xff\xff\xff\xff" + zeros + "\x01\x00" + "\x02hi\x00"
	if got := string(table.Encode(nil, 0, 2)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPiecesDecodeBackToTheWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		whole, joined := randomTable(r, 1+r.IntN(300)), NewTable(everyType, 0)
		at := r.IntN(whole.Rows + 1)
		err := errors.Join(joined.Decode(whole.Encode(nil, 0, at), at), joined.Decode(whole.Encode(nil, at, whole.Rows), whole.Rows-at))
		if err != nil || !reflect.DeepEqual(joined, whole) {
			t.Fatalf("%d rows cut at %d: error %v, or other values", whole.Rows, at, err)
		}
	}
}

func TestEqualResultsAreEqualBytes(t *testing.T) {
	a, b := NewTable(everyType, 2), NewTable(everyType, 2)
	a.Columns[0].Floats[0], b.Columns[0].Floats[0] = math.NaN(), math.Float64frombits(0xfff8000000000123)
	a.Columns[0].Floats[1], a.Columns[1].Ints[1], a.Columns[2].Bools[1], a.Columns[3].Texts[1] = 1, 2, true, "left over"
	a.Fail(1, "no")
	b.Fail(1, "no")
	if !bytes.Equal(a.Encode(nil, 0, 2), b.Encode(nil, 0, 2)) {
		t.Error("a NaN's bits or a failed row's values reached the encoding")
	}
}

func TestMalformedBytesAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		data string
		rows int
	}{
		"nothing":              {"", 0},
		"negative rows":        {"\x00", -1},
		"more rows than bytes": {"\x00\x00", math.MaxInt},
		"trailing byte":        {"\x00\x00\x00", 1},
		"error past the rows":  {"\x01\x01\x01x\x00", 1},
		"empty error":          {"\x01\x00\x00\x00", 1},
		"countless errors":     {"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00\x01x\x00", 1},
		"overflowing length":   {"\x00" + strings.Repeat("\xff", 11), 1},
		"length past the end":  {"\x00\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", 1},
		"text too long":        {"\x00\xc9\x01" + strings.Repeat("x", MaxText+1), 1},
		"text not UTF-8":       {"\x00\x01\xff", 1},
	} {
		if err := NewTable(everyType[3:], 0).Decode([]byte(c.data), c.rows); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	data := randomTable(rand.New(rand.NewPCG(1, 2)), 9).Encode(nil, 0, 9)
	for size := range data {
		if err := NewTable(everyType, 0).Decode(data[:size], 9); !errors.Is(err, ErrMalformed) {
			t.Fatalf("the first %d of %d bytes: got %v", size, len(data), err)
		}
	}
}

func TestDamagedBytesAreRefusedOrGiveAWholeTable(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		rows := 1 + r.IntN(4)
		data := randomTable(r, rows).Encode(nil, 0, rows)
		data[r.IntN(len(data))] = byte(r.Uint32())
		table := NewTable(everyType, 0)
		if table.Decode(data, rows) != nil {
			continue
		}
		if err := NewTable(everyType, 0).Decode(table.Encode(nil, 0, rows), rows); err != nil {
			t.Fatalf("%q decodes to a table that does not round-trip: %v", data, err)
		}
	}
}

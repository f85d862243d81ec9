package kernels

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"testing"
)

func FuzzUnpack(f *testing.F) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 30 {
		f.Add(Join(oneRow(r), oneRow(r), oneRow(r)).Canonical().Pack(nil))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		table, err := Unpack(data)
		runtime.ReadMemStats(&after)
		// A table with no columns spends no bytes on a row that has not failed.
		if n := after.TotalAlloc - before.TotalAlloc; n > 1<<20+17*MaxRows+256*uint64(len(data)) {
			t.Fatalf("%d bytes took %d of memory", len(data), n)
		}
		if err != nil || table.Rows > 1000 {
			return
		}
		packed := table.Canonical().Pack(nil)
		if again, err := Unpack(packed); err != nil || again.Rows != table.Rows || !bytes.Equal(again.Canonical().Pack(nil), packed) {
			t.Fatalf("%q does not read back: %v", packed, err)
		}
		if twice := Join(table, table); twice.Failures(0, twice.Rows) != 2*table.Failures(0, table.Rows) {
			t.Fatal("joining changes its failures")
		}
	})
}

// FuzzDecode is for a built-in's block.
func FuzzDecode(f *testing.F) {
	fields := []Field{{Name: "f", Type: Float}, {Name: "i", Type: Int}, {Name: "b", Type: Bool}, {Name: "t", Type: Text}}
	seed := NewTable(fields, 3)
	seed.Columns[0].Floats[0], seed.Columns[2].Bools[2], seed.Columns[3].Texts[0] = 1.5, true, "é"
	seed.Fail(1, "no")
	f.Add(seed.Encode(nil, 0, 3), 3)
	f.Fuzz(func(t *testing.T, data []byte, rows int) {
		table, again := NewTable(fields, 0), NewTable(fields, 0)
		if table.Decode(data, rows) != nil {
			return
		}
		encoded := table.Encode(nil, 0, rows)
		if err := again.Decode(encoded, rows); err != nil || table.Rows != rows || len(encoded) > len(data) || !bytes.Equal(again.Encode(nil, 0, rows), encoded) {
			t.Fatalf("%q does not read back: %v", encoded, err)
		}
	})
}

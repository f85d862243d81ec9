package rewrite

import "testing"

func FuzzPrepare(f *testing.F) {
	// A module with a function, a table, a memory, a global, two exports and data.
	f.Add([]byte("\x00asm\x01\x00\x00\x00\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00\x04\x04\x01\x70\x00\x01\x05\x03\x01\x00\x01" +
		"\x06\x06\x01\x7f\x01\x41\x08\x0b\x07\x13\x02\x06memory\x02\x00\x06_start\x00\x00\x0a\x04\x01\x02\x00\x0b\x0b\x08\x01\x00\x41\x00\x0b\x02hi"))
	f.Fuzz(func(t *testing.T, module []byte) {
		if m, err := Prepare(module); err == nil && len(m.Binary) > 1<<10+64*len(module) {
			t.Fatalf("%d bytes became %d", len(module), len(m.Binary))
		}
	})
}

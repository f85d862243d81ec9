package kernels

import (
	"bytes"
	"math"
	"testing"
)

func TestAValueIsTheSameInAJSONColumn(t *testing.T) {
	var columns []Column
	add := func(kind Type, values ...any) {
		for _, v := range values {
			columns = append(columns, constant(Field{Type: kind}, v, 1))
		}
	}
	add(Float, 0.1, 1e300, 5e-324, float64(1<<60), math.Copysign(0, -1), math.NaN(), math.Inf(-1))
	add(Int, int64(0), int64(3), int64(1<<60), int64(math.MinInt64))
	add(Bool, true, false)
	add(Text, "", "3", "a\"\\\n\u202e😀", "[1]")
	add(Array, "", ArrayValue([]float64{1}), ArrayValue([]float64{0.5, math.NaN(), math.Inf(1), math.Copysign(0, -1)}))
	add(File, FileValue("a.png", nil), FileValue("é.bin", []byte{0, '/', 255}))
	add(JSON, `{}`, `["a"]`, `[[1,2]]`, `[9007199254740993]`, `1e999`, `100000000000000000001`, `{"base64":"","name":"../a"}`, `{"base64":"","name":"a","z":1}`)
	seen := map[string]bool{}
	for _, c := range columns {
		text := string(c.AppendJSON(nil, 0))
		held := constant(Field{Type: JSON}, text, 1)
		own, row := held.Own(0)
		key := c.AppendKey(nil, 0)
		if own.Type != c.Type || string(own.AppendJSON(nil, row)) != text || !bytes.Equal(held.AppendKey(nil, 0), key) || seen[string(key)] {
			t.Errorf("%s %s came back as %+v, or has another's key", c.Type, text, own)
		}
		seen[string(key)] = true
	}
	three := constant(Field{Type: Float}, 3.0, 1)
	if !seen[string(three.AppendKey(nil, 0))] {
		t.Error("3.0 is not 3")
	}
}

func TestAPeersJSONStaysOneSafeLine(t *testing.T) {
	c := constant(Field{Type: JSON}, " {\n\t\"a b\" : [ \"\\\\\", \"\\\" \u202e\u009b\x7f\" ]\r\n} ", 1)
	if got, want := string(c.AppendJSON(nil, 0)), `{"a b":["\\","\" \u202e\u009b\u007f"]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, text := range []string{"[ ]", "[] ", "[1] ", "[1,2]\n", `"a" `, "true ", " 1", "null"} {
		c := constant(Field{Type: JSON}, text, 1)
		if own, row := c.Own(0); !bytes.Equal(own.AppendJSON(nil, row), c.AppendJSON(nil, 0)) {
			t.Errorf("%q became %+v", text, own)
		}
	}
}

package record

import (
	"bytes"
	"reflect"
	"testing"
)

func TestLogsTravelWithOutputsButOutsideSeals(t *testing.T) {
	plain := Outputs{{Block: 3, Data: []byte("a")}, {Block: 5, Data: []byte("b")}}
	logged := Outputs{plain[0], {Block: 5, Data: []byte("b"), Log: []byte("trace")}}
	for _, outs := range []Outputs{plain, logged} {
		var held Outputs
		if err := Unmarshal(Marshal(outs), &held); err != nil || !reflect.DeepEqual(held, outs) {
			t.Errorf("stored as %v: %v", held, err)
		}
		var body Body
		if err := Unmarshal(Marshal(outs.Revealed(Reveal, ID{1})), &body); err != nil || !reflect.DeepEqual(body.Outputs(), outs) {
			t.Errorf("revealed as %v: %v", body.Outputs(), err)
		}
	}
	if got := string(Marshal(plain)); got != "\x82\x82\x03\x41a\x82\x05\x41b" {
		t.Errorf("outputs without logs are stored as %q", got)
	}
	if !bytes.Equal(plain.Sealed(ID{1}, Round{}, Key{2}).Data, logged.Sealed(ID{1}, Round{}, Key{2}).Data) {
		t.Error("a log changed a seal")
	}
}

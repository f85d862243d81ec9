package record

import "github.com/fxamacker/cbor/v2"

var (
	encoder = must(cbor.CoreDetEncOptions().EncMode())
	decoder = must(cbor.DecOptions{
		DupMapKey:         cbor.DupMapKeyEnforcedAPF,
		IndefLength:       cbor.IndefLengthForbidden,
		TagsMd:            cbor.TagsForbidden,
		MaxNestedLevels:   8,
		MaxArrayElements:  1 << 17,
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
	}.DecMode())
)

// Marshal returns deterministic CBOR. It is for Covey's own types, which always encode.
func Marshal(v any) []byte { return must(encoder.Marshal(v)) }

// Unmarshal reads untrusted CBOR strictly: a field that it does not know is an error.
func Unmarshal(data []byte, v any) error { return decoder.Unmarshal(data, v) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

package rewrite

import (
	"encoding/binary"
	"errors"
	"fmt"
)

var errMalformed = errors.New("it is damaged or cut short")

// reader takes values off the front of a module's bytes. After an error it
// gives zeros, so that callers check once.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(err error) {
	if r.rest = nil; r.err == nil {
		r.err = err
	}
}

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.fail(errMalformed)
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *reader) byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) number() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.fail(errMalformed)
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// signed skips a signed number, which may not fit number's range.
func (r *reader) signed() {
	for r.byte()&0x80 != 0 {
	}
}

func (r *reader) sized() []byte { return r.take(r.number()) }

// atMost fails unless n is within a limit.
func (r *reader) atMost(n, limit uint64, what string) {
	if n > limit {
		r.fail(fmt.Errorf("it has more than %d %s", limit, what))
	}
}

// count reads the length of a list. wazero allocates by such numbers unchecked.
func (r *reader) count(limit uint64, what string) int {
	n := r.number()
	if n > uint64(len(r.rest)) {
		r.fail(errMalformed)
	}
	if r.atMost(n, limit, what); r.err != nil {
		return 0
	}
	return int(n)
}

func (r *reader) unsupported(what string) {
	r.fail(fmt.Errorf("it uses %s, which WebAssembly 2.0 lacks", what))
}

const (
	typeF64       = 0x7c
	typeV128      = 0x7b
	typeI32       = 0x7f
	typeFuncref   = 0x70
	typeExternref = 0x6f
)

func (r *reader) valueType() byte {
	t := r.byte()
	if (t < typeV128 || t > typeI32) && t != typeFuncref && t != typeExternref {
		r.unsupported("a type of value")
	}
	return t
}

// limits reads the least and the greatest size of a table or memory.
func (r *reader) limits() (least, most uint64) {
	flags := r.byte()
	if flags > 1 {
		r.unsupported("threads or 64-bit memory")
	}
	if least, most = r.number(), 1<<32-1; flags == 1 {
		most = r.number()
	}
	return least, most
}

const (
	opEnd       = 0x0b
	opGlobalGet = 0x23
	opI32       = 0x41
	opI64       = 0x42
	opF32       = 0x43
	opF64       = 0x44
	opRefNull   = 0xd0
	opRefFunc   = 0xd2
	opVector    = 0xfd
)

// constant reads a constant expression. If it is an i32 that is not negative,
// it returns that, and otherwise -1.
func (r *reader) constant() int64 {
	value := int64(-1)
	switch r.byte() {
	case opI32:
		before := r.rest
		if v := r.number(); r.err == nil && v < 1<<31 && before[len(before)-len(r.rest)-1]&0x40 == 0 {
			value = int64(v)
		}
	case opI64, opGlobalGet, opRefFunc:
		r.signed()
	case opRefNull:
		r.valueType()
	case opF32:
		r.take(4)
	case opF64:
		r.take(8)
	case opVector:
		r.take(1 + 16)
	default:
		r.fail(errMalformed)
	}
	if r.byte() != opEnd {
		r.unsupported("arithmetic in a constant")
	}
	return value
}

func appendNumber(out []byte, n int) []byte { return binary.AppendUvarint(out, uint64(n)) }

func appendSized(out, data []byte) []byte { return append(appendNumber(out, len(data)), data...) }

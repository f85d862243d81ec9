package rewrite

import "unicode/utf8"

func checkTypes(r *reader) {
	const functionType = 0x60
	for range r.count(maxSegments, "types") {
		if r.byte() != functionType {
			r.unsupported("garbage-collected types")
		}
		for _, what := range []string{"parameters in a function", "results in a function"} {
			for range r.count(maxParams, what) {
				r.valueType()
			}
		}
	}
}

func checkElements(r *reader) {
	const notActive, withTable, asConstants = 1, 2, 4
	total := uint64(0)
	for range r.count(maxSegments, "element segments") {
		mode := r.number()
		if mode&notActive == 0 {
			if mode&withTable != 0 {
				r.number()
			}
			r.constant()
		}
		switch {
		case mode&(notActive|withTable) == 0:
		case mode&asConstants != 0:
			r.valueType()
		default:
			r.byte()
		}
		n := r.count(maxTableEntries, "table entries")
		total += uint64(n)
		r.atMost(total, maxTableEntries, "table entries")
		for range n {
			if mode&asConstants != 0 {
				r.constant()
			} else {
				r.number()
			}
		}
	}
}

func checkLocals(r *reader) {
	total := uint64(0)
	for range r.count(maxItems, "functions") {
		body, locals := reader{rest: r.sized()}, uint64(0)
		for range body.count(maxLocals, "locals in a function") {
			locals += min(body.number(), maxLocals+1)
			body.valueType()
		}
		if body.atMost(locals, maxLocals, "locals in a function"); body.err != nil {
			r.fail(body.err)
		}
		total += locals
		r.atMost(total, maxAllLocals, "locals")
	}
}

// functionNames returns a custom section with only the names that a stack trace
// shows, or nil if the given one has no sound list of them.
func functionNames(section []byte) []byte {
	const title, ofFunctions = "name", 1
	r := &reader{rest: section}
	if string(r.sized()) != title {
		return nil
	}
	for len(r.rest) > 0 {
		id, list := r.byte(), r.sized()
		if id != ofFunctions {
			continue
		}
		names := &reader{rest: list}
		for range names.count(maxItems, "names") {
			if names.number(); !utf8.Valid(names.sized()) {
				return nil
			}
		}
		if names.err == nil && len(names.rest) == 0 {
			return appendSized(append(appendSized(nil, []byte(title)), ofFunctions), list)
		}
	}
	return nil
}

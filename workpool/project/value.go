package project

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// value is what one key holds, or one item of a list.
type value struct {
	parent *value
	name   string
	// line is 0 for the document itself and for what a --set gave.
	line int
	kind unstable.Kind
	// text is a string's content, or any other plain value as it was written.
	text string
	// bare is the whole of a --set's value, for where text is wanted.
	bare string
	// children are a table's keys in file order, or a list's items.
	children []*value
	// assigned and headed tell that the key has had its "=" or its [header].
	assigned, headed bool
}

func (v *value) child(name string) *value {
	for _, c := range v.children {
		if c.name == name {
			return c
		}
	}
	return nil
}

// add gives a table a new key, which holds an empty table.
func (v *value) add(name string, line int) *value {
	c := &value{parent: v, name: name, line: line, kind: unstable.Table}
	v.children = append(v.children, c)
	return c
}

func (v *value) key() string {
	if v.parent == nil || v.parent.parent == nil {
		return v.name
	}
	return v.parent.key() + "." + v.name
}

// errorf reports a mistake in a sentence that begins with the value's key.
func (v *value) errorf(format string, args ...any) *FileError {
	subject := quote(strings.TrimPrefix(v.key(), "params."))
	if v.line == 0 {
		subject = "--set " + subject
	}
	return &FileError{Line: v.line, Key: v.key(), Message: subject + " " + fmt.Sprintf(format, args...)}
}

func (v *value) repeatedOn(line int) error {
	again := *v
	again.line = line
	if v.line == 0 {
		return again.errorf("is given twice")
	}
	return again.errorf("is given twice; the first is on line %d", v.line)
}

func (v *value) wrongType(wanted string) error {
	switch v.kind {
	case unstable.Table:
		return v.errorf("must be %s, not a table", wanted)
	case unstable.Array:
		return v.errorf("must be %s, not a list", wanted)
	case unstable.String:
		if _, err := strconv.ParseFloat(strings.Replace(v.text, ",", ".", 1), 64); err == nil && strings.Contains(v.text, ",") {
			return v.errorf("must be %s, not %s; %s", wanted, quote(v.text), commaAdvice)
		}
		return v.errorf("must be %s, not the text %s", wanted, quote(v.text))
	}
	return v.errorf("must be %s, not %.60s", wanted, v.text)
}

// spell gives a table's keys the letter case of the known keys that they match.
func (v *value) spell(known []string) error {
	if v.kind != unstable.Table {
		return v.wrongType("a table")
	}
	for _, c := range v.children {
		c.name = spelled(c.name, known)
		if first := v.child(c.name); first != c {
			return first.repeatedOn(c.line)
		}
	}
	return nil
}

func spelled(word string, known []string) string {
	if !slices.Contains(known, word) {
		for _, k := range known {
			if strings.EqualFold(k, word) {
				return k
			}
		}
	}
	return word
}

// items returns a list's items, or a single value as a list of one.
func (v *value) items() []*value {
	if v.kind == unstable.Array {
		return v.children
	}
	return []*value{v}
}

// dates are the kinds that a parameter takes as text, just as they were written.
var dates = []unstable.Kind{unstable.LocalDate, unstable.LocalTime, unstable.LocalDateTime, unstable.DateTime}

func (v *value) asText() (string, error) {
	switch {
	case v.kind == unstable.String:
		return v.text, nil
	case slices.Contains(dates, v.kind) && v.parent != nil && v.parent.name == "params":
		return v.text, nil
	case v.bare != "":
		return v.bare, nil
	}
	return "", v.wrongType("text in quotes")
}

func (v *value) asBool() (bool, error) {
	if v.kind != unstable.Bool {
		return false, v.wrongType("true or false")
	}
	return v.text == "true", nil
}

func (v *value) asFloat() (float64, error) {
	if v.kind == unstable.Integer {
		n, err := v.asInt()
		f := float64(n)
		if err == nil && (n > 1<<53 || n < -1<<53) && decimal(f).Cmp(big.NewRat(n, 1)) != 0 &&
			big.NewFloat(f).Cmp(new(big.Float).SetInt64(n)) != 0 {
			err = v.errorf("holds floats, and no float is exactly %d; the nearest is %g", n, f)
		}
		return f, err
	}
	if v.kind != unstable.Float {
		return 0, v.wrongType("a number")
	}
	f, err := strconv.ParseFloat(strings.ReplaceAll(v.text, "_", ""), 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return 0, v.wrongType("a finite number")
	}
	if digits, _, _ := strings.Cut(strings.ToLower(v.text), "e"); f == 0 && strings.ContainsAny(digits, "123456789") {
		return 0, v.errorf("is too near zero for a float: %.60s", v.text)
	}
	return f, nil
}

func (v *value) asInt() (int64, error) {
	const (
		wanted  = "a whole number"
		longest = 100
	)
	var n *big.Rat
	switch v.kind {
	case unstable.Integer:
		if n, err := strconv.ParseInt(v.text, 0, 64); err == nil {
			return n, nil
		}
	case unstable.Float:
		f, err := v.asFloat()
		if err != nil || f == 0 {
			return 0, err
		}
		// The literal is read again, since a float drops the digits past 2^53.
		if len(v.text) <= longest {
			n, _ = new(big.Rat).SetString(strings.ReplaceAll(v.text, "_", ""))
		}
		if n == nil || !n.IsInt() {
			return 0, v.wrongType(wanted)
		}
		if n.Num().IsInt64() {
			return n.Num().Int64(), nil
		}
	default:
		return 0, v.wrongType(wanted)
	}
	return 0, v.errorf("is too large for a whole number: %.60s is past ±9.2e18, which only a float such as 2e33 may be", v.text)
}

// asCount reads a whole number from 1 to limit.
func (v *value) asCount(limit uint64) (uint64, error) {
	n, err := v.asInt()
	if err == nil && (n < 1 || uint64(n) > limit) {
		err = v.wrongType(fmt.Sprintf("from 1 to %d", limit))
	}
	return uint64(n), err
}

// names lists a table's keys.
func (v *value) names() []string {
	names := make([]string, len(v.children))
	for i, c := range v.children {
		names[i] = c.name
	}
	return names
}

package project

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"
)

const (
	maxKeys  = 1000
	maxDepth = 8
	maxMarks = 3 * maxListValues

	commaAdvice = "write numbers with a decimal point and no commas, such as 1.5 or 1000"
)

// reader turns TOML into values that remember their order and their lines.
type reader struct {
	parser unstable.Parser
	keys   int
	// line is the line of offset, the furthest byte seen. It stays 0 for a --set.
	line, offset int
}

func readDocument(text []byte) (*value, error) {
	// The parser holds a whole list or dotted key at once, at many times its size in the file.
	marks := bytes.Count(text, []byte(",")) + bytes.Count(text, []byte(".")) + bytes.Count(text, []byte("["))
	if marks > maxMarks {
		return nil, &FileError{Message: fmt.Sprintf(
			"the file has over %d commas, dots and brackets; for the values in lists, the limit is %d", maxMarks, maxListValues)}
	}
	r := &reader{line: 1}
	r.parser.Reset(text)
	root := &value{kind: unstable.Table}
	table := root
	for r.parser.NextExpression() {
		var err error
		if node := r.parser.Expression(); node.Kind == unstable.KeyValue {
			err = r.assign(table, node)
		} else {
			table, err = r.header(root, node)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := r.parser.Error(); err != nil {
		return nil, r.syntaxError(err)
	}
	return root, nil
}

func (r *reader) lineOf(at unstable.Range) int {
	if to := int(at.Offset); r.line > 0 && to > r.offset {
		r.line += bytes.Count(r.parser.Data()[r.offset:to], []byte("\n"))
		r.offset = to
	}
	return r.line
}

// walk follows a node's dotted key down from a table, making the tables that it lacks.
func (r *reader) walk(v *value, node *unstable.Node) (*value, error) {
	for key := node.Key(); key.Next(); {
		name, line := string(key.Node().Data), r.lineOf(key.Node().Raw)
		child := v.child(name)
		if child == nil {
			child = v.add(name, line)
			if r.keys++; r.keys > maxKeys {
				return nil, child.errorf("is one key too many: the limit is %d", maxKeys)
			}
			if err := checkDepth(child); err != nil {
				return nil, err
			}
		} else if child.assigned || key.IsLast() && (child.headed || node.Kind == unstable.KeyValue) {
			return nil, child.repeatedOn(line)
		}
		v = child
	}
	return v, nil
}

func checkDepth(v *value) error {
	depth := 0
	for above := v.parent; above != nil; above = above.parent {
		depth++
	}
	if depth > maxDepth {
		return v.errorf("is nested too deeply: the limit is %d levels", maxDepth)
	}
	return nil
}

func (r *reader) header(root *value, node *unstable.Node) (*value, error) {
	table, err := r.walk(root, node)
	if err != nil {
		return nil, err
	}
	if node.Kind == unstable.ArrayTable {
		return nil, table.errorf("is in double brackets; a table's name takes single ones")
	}
	table.headed = true
	return table, nil
}

func (r *reader) assign(table *value, node *unstable.Node) error {
	v, err := r.walk(table, node)
	if err != nil {
		return err
	}
	return r.fill(v, node.Value())
}

func (r *reader) fill(v *value, node *unstable.Node) error {
	v.assigned = true
	switch node.Kind {
	case unstable.InlineTable:
		v.kind = unstable.Table
		for entry := node.Children(); entry.Next(); {
			if err := r.assign(v, entry.Node()); err != nil {
				return err
			}
		}
	case unstable.Array:
		v.kind = unstable.Array
		return r.fillList(v, node)
	default:
		v.kind, v.text = node.Kind, string(node.Data)
	}
	return nil
}

func (r *reader) fillList(list *value, node *unstable.Node) error {
	for each := node.Children(); each.Next(); {
		item := &value{parent: list.parent, name: list.name, line: r.lineOf(each.Node().Raw)}
		if kind := each.Node().Kind; kind == unstable.Array || kind == unstable.InlineTable {
			return item.errorf("has a list or a table nested in a list; a list holds plain values")
		}
		if len(list.children) == maxListValues {
			return list.errorf("lists too many values: the limit is %d; a range has no such limit", maxListValues)
		}
		item.kind, item.text = each.Node().Kind, string(each.Node().Data)
		list.children = append(list.children, item)
	}
	if i := decimalComma(node); i >= 0 {
		a, b := list.children[i], list.children[i+1]
		return a.errorf("has %s, which could be one number or two; %s, or put a space after every comma",
			quote(a.text+","+b.text), commaAdvice)
	}
	return nil
}

// decimalComma finds the first pair in a list like [0,5, 1,5], which is valid
// TOML for four numbers, or returns -1. Evenly spaced lists are not in doubt.
func decimalComma(list *unstable.Node) int {
	pair, spaced, joined := -1, false, false
	for i, a := 0, list.Child(); a != nil; i, a = i+1, a.Next() {
		if bytes.Contains(a.Data, []byte(".")) {
			return -1
		}
		b := a.Next()
		if b == nil {
			break
		}
		tight := b.Raw.Offset == a.Raw.Offset+a.Raw.Length+1
		if tight && (joined || a.Kind != unstable.Integer || len(b.Data) == 0 || b.Data[0] == '-') {
			return -1
		}
		if tight && pair < 0 {
			pair = i
		}
		spaced, joined = spaced || !tight, tight
	}
	if !spaced {
		return -1
	}
	return pair
}

func (r *reader) syntaxError(err error) error {
	syntax, ok := errors.AsType[*unstable.ParserError](err)
	if !ok {
		return &FileError{Message: err.Error()}
	}
	text, at := r.parser.Data(), r.parser.Range(syntax.Highlight)
	start := bytes.LastIndexByte(text[:at.Offset], '\n') + 1
	source, _, _ := strings.Cut(string(text[start:]), "\n")
	e := &FileError{Line: r.lineOf(at)}
	key, rest, isAssignment := strings.Cut(source, "=")
	if isAssignment {
		e.Key = strings.TrimSpace(key)
	}
	why := syntax.Message
	stray, _ := utf8.DecodeRune(text[at.Offset:])
	switch {
	case regexp.MustCompile(`^[^"'#\[]*\d,\d|^[^"'#]*\d,(0\d|\d+\s*;)`).MatchString(rest):
		why = commaAdvice
	case regexp.MustCompile(`^[^"'#]*([^\w"'#]\.\d|\d\.(\D|$))`).MatchString(" " + rest):
		why = "a decimal point needs a digit on each side, as in 0.5 or 1.0e7"
	case regexp.MustCompile(`^\s*\[?\s*[\pL“”‘’„]`).MatchString(rest) && int(at.Offset) > start+len(key):
		why = `text goes in straight quotes, like "this"; true and false go in lower case`
	case stray >= utf8.RuneSelf && strings.Contains(why, "U+"):
		// The parser would name the character by its first byte.
		why = fmt.Sprintf("the character %#U must be in quotes", stray)
	}
	e.Message = fmt.Sprintf("cannot read %s: %s", quote(strings.TrimSpace(source)), why)
	return e
}

package sheet

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"
)

// oneColumn is the separator of a file that has none.
const oneColumn = '\n'

// splitter cuts text into rows of trimmed cells. encoding/csv will not do: it
// cannot bound a row, knows no bare CR, and once it allows 5" in a cell it lets
// a stray quote swallow the rows below.
type splitter struct {
	in        io.Reader
	separator byte
	// buffer[at:] is unread, and ended says that nothing follows it.
	buffer []byte
	at     int
	ended  bool
	// line is where the current row starts, and lines counts those that are read.
	line, lines int
	// cells last until the next row.
	cells    [][]byte
	unquoted []byte
}

// next reads a row, which may be empty. It returns io.EOF after the last.
func (s *splitter) next() error {
	s.line = s.lines + 1
	for {
		rest := s.buffer[s.at:]
		if len(rest) == 0 && s.ended {
			return io.EOF
		}
		size, err := s.split(rest)
		if err != nil {
			return err
		}
		if size > MaxRowBytes || size == 0 && len(rest) > MaxRowBytes {
			return errorAt(s.line, "the row is over the limit of %d MiB; is a quote left open?", MaxRowBytes>>20)
		}
		if size > 0 {
			s.at += size
			if !utf8.Valid(rest[:size]) {
				return s.notUTF8()
			}
			return nil
		}
		if err := s.fill(rest); err != nil {
			return err
		}
	}
}

// fill reads on, at least doubling what is at hand so that a long row is split only a few times.
func (s *splitter) fill(rest []byte) error {
	buffer := s.buffer[:cap(s.buffer)]
	if size := min(max(256<<10, 2*len(rest)), MaxRowBytes+1); len(buffer) < size {
		buffer = make([]byte, size)
	}
	kept := copy(buffer, rest)
	n, err := io.ReadFull(s.in, buffer[kept:])
	s.buffer, s.at, s.ended = buffer[:kept+n], 0, err != nil
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return nil
	}
	return err
}

func (s *splitter) notUTF8() error {
	var shown []byte
	for _, cell := range s.cells {
		if shown == nil && !utf8.Valid(cell) {
			shown = cell
		}
	}
	return errorAt(s.line, `%s is not UTF-8; save the file as "CSV UTF-8", or name its encoding, as in table.encoding = "windows-1252"`, show(shown))
}

// split reads the row that text starts with, and returns its size, or 0 if it needs more text.
func (s *splitter) split(text []byte) (int, error) {
	s.cells, s.unquoted = s.cells[:0], s.unquoted[:0]
	i, lines := 0, 1
	for {
		for i < len(text) && text[i] == ' ' {
			i++
		}
		var cell []byte
		quoted := i < len(text) && text[i] == '"'
		if quoted {
			content, size, breaks, err := s.quoted(text[i:])
			if err != nil || size < 0 {
				return 0, err
			}
			cell, i, lines, quoted = content, i+size, lines+breaks, size > 0
		}
		if !quoted {
			start := i
			for separator := s.separator; i < len(text) && text[i] != separator && text[i] != '\n' && text[i] != '\r'; {
				i++
			}
			cell = text[start:i]
		}
		if len(cell) > 0 && (cell[0]-'!' > '~'-'!' || cell[len(cell)-1]-'!' > '~'-'!') {
			cell = bytes.TrimSpace(cell)
		}
		// Spreadsheets pad rows to the last column that was ever touched.
		if len(s.cells) <= MaxColumns {
			s.cells = append(s.cells, cell)
		} else if len(cell) > 0 {
			s.cells[MaxColumns] = cell
		}
		switch {
		case i+1 >= len(text) && !s.ended:
			return 0, nil
		case i == len(text):
		case text[i] == '\r' && i+1 < len(text) && text[i+1] == '\n':
			i += 2
		case text[i] == '\r' || text[i] == '\n':
			i++
		default:
			i++
			continue
		}
		s.lines += lines
		return i, nil
	}
}

// quoted reads a cell that starts with a quote. Its size is -1 if more text is
// needed, and 0 if the quote is just the start of a cell such as `"Yes" he said`.
func (s *splitter) quoted(text []byte) (cell []byte, size, breaks int, err error) {
	end := 1
	for {
		n := bytes.IndexByte(text[end:], '"')
		if n < 0 && s.ended {
			return nil, 0, 0, errorAt(s.line, `the quote that starts %s is never closed; %s`, show(text), quoteAdvice)
		}
		if n < 0 {
			return nil, -1, 0, nil
		}
		if end += n + 1; end == len(text) || text[end] != '"' {
			break
		}
		end++
	}
	cell = text[1 : end-1]
	for end < len(text) && text[end] == ' ' {
		end++
	}
	if end == len(text) && !s.ended {
		return nil, -1, 0, nil
	}
	if end < len(text) && text[end] != s.separator && text[end] != '\n' && text[end] != '\r' {
		if bytes.IndexByte(cell, s.separator) >= 0 || bytes.ContainsAny(cell, "\r\n") {
			err = errorAt(s.line, "text follows the closing quote of %s; %s", show(text), quoteAdvice)
		}
		return nil, 0, 0, err
	}
	if bytes.IndexByte(cell, '"') >= 0 || bytes.IndexByte(cell, '\r') >= 0 {
		cell = s.unquote(cell)
	}
	return cell, end, bytes.Count(cell, []byte("\n")), nil
}

const quoteAdvice = "put the whole cell in quotes, and double each quote inside it"

// unquote halves doubled quotes, and makes every line break a line feed.
func (s *splitter) unquote(cell []byte) []byte {
	start := len(s.unquoted)
	for i := 0; i < len(cell); i++ {
		c := cell[i]
		if c == '"' || c == '\r' && i+1 < len(cell) && cell[i+1] == '\n' {
			i++
		}
		if c == '\r' {
			c = '\n'
		}
		s.unquoted = append(s.unquoted, c)
	}
	return s.unquoted[start:]
}

// width counts a row's cells up to the last that is not empty.
func width(cells [][]byte) int {
	n := len(cells)
	for n > 0 && len(cells[n-1]) == 0 {
		n--
	}
	return n
}

func errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))
}

// show quotes the start of a value.
func show(cell []byte) string {
	const most = 40
	if utf8.RuneCount(cell[:min(len(cell), 4*most+1)]) > most {
		return fmt.Sprintf("%.*q…", most, cell[:min(len(cell), 4*most)])
	}
	return fmt.Sprintf("%q", cell)
}

package sheet

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/covey-mesh/covey/kernels"
)

// witness counts the cells of one sort, and remembers the first for a message.
type witness struct {
	count, line int
	cell        []byte
}

func (w *witness) see(line int, cell []byte) {
	if w.count++; w.count == 1 {
		w.line, w.cell = line, bytes.Clone(cell[:min(len(cell), 200)])
	}
}

// first returns the witness that comes first in the file, if any saw a cell.
func first(all ...witness) (earliest witness) {
	for _, w := range all {
		if w.count > 0 && (earliest.count == 0 || w.line < earliest.line) {
			earliest = w
		}
	}
	return earliest
}

// reading is what a column's numbers are, given one decimal mark.
type reading struct {
	fractions bool
	// only are the cells that are no numbers with the other mark.
	only witness
}

// column is what a pass over all of one column has shown.
type column struct {
	Column
	// at is its place in a row, and verbatim says that it is text just as it is written.
	at       int
	verbatim bool
	// sample is the start of its first value.
	sample []byte

	numbers, bools, dates          int
	words, dressed, codes, endless witness
	point, comma                   reading
	// either are numbers such as 1.234, which the two marks read differently.
	either                      witness
	dayOnly, monthOnly, anyDate witness
	// monthFirst is set, with isDate, once the column is settled.
	isDate, monthFirst bool
}

// see takes in a cell. decimal is "" unless the user has said.
func (c *column) see(line int, cell []byte, decimal string) {
	if len(cell) == 0 || c.verbatim || c.Type == kernels.Bool {
		return
	}
	if c.sample == nil {
		c.sample = bytes.Clone(cell[:min(len(cell), 20)])
	}
	if c.Type != kernels.Text && c.seeNumber(line, cell, decimal) || isMissing(cell) {
		return
	}
	if _, ok := readBool(cell); ok {
		c.bools++
		return
	}
	// After one other word, dates no longer matter.
	if (c.dates < c.words.count || !c.seeDate(line, cell)) && isDressed(cell) {
		c.dressed.see(line, cell)
	} else {
		c.words.see(line, cell)
	}
}

func (c *column) seeDate(line int, cell []byte) bool {
	d, ok := readDate(cell)
	if !ok {
		return false
	}
	switch c.dates++; {
	case d.monthFirst == day{}:
		c.dayOnly.see(line, cell)
	case d.dayFirst == day{}:
		c.monthOnly.see(line, cell)
	case d.dayFirst != d.monthFirst:
		c.anyDate.see(line, cell)
	}
	return true
}

func (c *column) seeNumber(line int, cell []byte, decimal string) bool {
	point, marked := readPlain(cell, '.')
	comma := point
	switch {
	case point == whole || point == code || isLetter(cell[0]) && len(cell) != len("nan") && len(cell) != len("infinity"):
	case point == fraction && marked && (len(cell) < 5 || cell[len(cell)-4] != '.'):
		comma = noNumber
	default:
		point, comma = readNumber(cell, '.').form, readNumber(cell, ',').form
	}
	switch decimal {
	case ".":
		comma = noNumber
	case ",":
		point = noNumber
	}
	switch {
	case point == noNumber && comma == noNumber:
		return false
	case point == code || comma == code:
		c.codes.see(line, cell)
	case point == endless || comma == endless:
		c.endless.see(line, cell)
	case comma == noNumber:
		c.point.only.see(line, cell)
	case point == noNumber:
		c.comma.only.see(line, cell)
	case point != comma:
		c.either.see(line, cell)
	}
	c.numbers++
	c.point.fractions, c.comma.fractions = c.point.fractions || point == fraction, c.comma.fractions || comma == fraction
	return true
}

func (c *column) errorf(w witness, format string, args ...any) error {
	return errorAt(w.line, "%s in the column %q %s", show(w.cell), c.Name, fmt.Sprintf(format, args...))
}

func (c *column) textAdvice() string {
	return fmt.Sprintf("or if the column is text, say table.text = [%q]", c.Name)
}

// settleType gives a column its type, unless it has one. Numbers are Float until the decimal mark is known.
func (c *column) settleType(header int) error {
	words := c.words.count + c.dressed.count
	c.isDate = c.dates > 0 && c.dates == words+c.numbers+c.bools
	if c.Type != "" {
		return nil
	}
	c.Type = kernels.Text
	// Beside fractions, 007 and a number of thirty digits are just numbers.
	isCode := c.codes.count > 0 && !c.point.fractions && !c.comma.fractions
	stray := first(c.words, c.dressed)
	switch {
	case isCode:
	case c.dressed.count > 0 && c.numbers+c.dressed.count >= c.words.count+c.bools:
		return c.errorf(c.dressed, "is not a plain number; write it like -0.25, %s", c.textAdvice())
	case c.numbers > 0 && words+c.bools == 0:
		c.Type = kernels.Float
	case c.bools > 0 && words+c.numbers == 0:
		c.Type = kernels.Bool
	case words > 0 && max(c.numbers-c.endless.count, c.bools) >= words:
		kind, fix := "a number", "correct it or leave it empty"
		if c.bools > c.numbers {
			kind = "true or false"
		}
		if stray.line == header+1 {
			fix += ", delete the line if it holds units or a second header"
		}
		return c.errorf(stray, "is not %s, as most of the others are; %s, %s", kind, fix, c.textAdvice())
	}
	return nil
}

// settleDates finds whether days or months come first.
func (c *column) settleDates(order string) error {
	if c.isDate = c.isDate && c.Type == kernels.Text; !c.isDate {
		return nil
	}
	c.monthFirst = order == MonthFirst || order == "" && c.monthOnly.count > c.dayOnly.count
	against, fits := c.monthOnly, DayFirst
	if c.monthFirst {
		against, fits = c.dayOnly, MonthFirst
	}
	switch {
	case against.count > 0:
		return c.errorf(against, "is not a %s date, as the others are; write dates like 2024-01-31, %s", fits, c.textAdvice())
	case order == "" && c.anyDate.count > 0 && c.dayOnly.count+c.monthOnly.count == 0:
		return c.errorf(c.anyDate, "could have its day or its month first; write dates like 2024-01-31, or say table.dates = %q or %q", DayFirst, MonthFirst)
	}
	return nil
}

// settleMark finds the decimal mark, which is the same throughout a file.
func settleMark(columns []*column, separator byte) (byte, error) {
	var point, comma, either *column
	for _, c := range columns {
		if !c.Type.IsNumber() {
			continue
		}
		if c.point.only.count > 0 {
			point = cmp.Or(point, c)
		}
		if c.comma.only.count > 0 {
			comma = cmp.Or(comma, c)
		}
		plain := !bytes.ContainsAny(c.either.cell, ",，")
		if c.either.count > 0 && c.comma.only.count == 0 && (either == nil || !plain) {
			either = c
		}
	}
	const advice = `say which mark comes before a fraction, with table.decimal = "." or ","`
	// A plain 1.234 is in doubt only where semicolons or other cells hint at a decimal comma.
	doubt := either != nil && (bytes.ContainsAny(either.either.cell, ",，") || separator == ';')
	switch {
	case point != nil && comma != nil:
		return 0, comma.errorf(comma.comma.only, "is a number only with a decimal comma, and %s on line %d only with a decimal point; write them alike, %s",
			show(point.point.only.cell), point.point.only.line, comma.textAdvice())
	case point != nil:
		return '.', nil
	case comma != nil && (either == nil || doubt):
		return ',', nil
	case comma != nil || doubt:
		return 0, either.errorf(either.either, "could hold a fraction or thousands; %s", advice)
	}
	return '.', nil
}

// settleNumbers makes a column that has no type of its own Int, if it has no fraction.
func (c *column) settleNumbers(mark byte) {
	fractions := map[byte]bool{'.': c.point.fractions, ',': c.comma.fractions}[mark]
	if c.Type == kernels.Float && !fractions && c.endless.count == 0 {
		c.Type = kernels.Int
	}
}

// looksLikeSerials reports whether a column may be dates that a spreadsheet saved as counts of days.
func (c *column) looksLikeSerials() bool {
	days, _ := strconv.Atoi(string(c.sample))
	words := strings.FieldsFunc(strings.ToLower(c.Name), func(r rune) bool { return r == ' ' || r == '_' })
	return c.Type == kernels.Int && days > 20_000 && days < 60_000 && len(words) > 0 && (words[0] == "date" || words[len(words)-1] == "date")
}

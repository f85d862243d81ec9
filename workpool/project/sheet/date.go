package sheet

import (
	"bytes"
	"strings"
	"time"
)

// The values of Options.Dates.
const DayFirst, MonthFirst = "day-first", "month-first"

// date is a cell's day as read in each order. One that cannot be is zero.
type date struct {
	dayFirst, monthFirst day
	// clock is a time that follows it, as written.
	clock []byte
}

type day struct{ year, month, day int }

func makeDay(year, month, d int) day {
	if month < 1 || month > 12 || d < 1 || d > 28 && time.Date(year, time.Month(month), d, 0, 0, 0, 0, time.UTC).Day() != d {
		return day{}
	}
	return day{year, month, d}
}

func (d day) append(dst []byte) []byte {
	for i, pair := range [...]int{d.year / 100, d.year % 100, d.month, d.day} {
		if i > 1 {
			dst = append(dst, '-')
		}
		dst = append(dst, '0'+byte(pair/10), '0'+byte(pair%10))
	}
	return dst
}

// readDate reads three parts, of which one is a year in four digits.
func readDate(cell []byte) (d date, ok bool) {
	if len(cell) < len("1/1/2000") || len(cell) > 50 {
		return d, false
	}
	var values, digits [3]int
	rest, dotted := cell, false
	for part := range values {
		if part > 0 {
			dotted = len(rest) > 0 && rest[0] == '.'
			gap := 0
			for gap < min(2, len(rest)) && strings.IndexByte("-/., ", rest[gap]) >= 0 {
				gap++
			}
			// Spaces and commas alone part the items of a list.
			if gap == 0 || (rest[0] == ' ' || rest[0] == ',') && digits[0] > 0 && digits[part-1] > 0 && gap < len(rest) && rest[gap]-'0' <= 9 {
				return d, false
			}
			rest = rest[gap:]
		}
		n := 0
		for ; n < min(len(rest), 5) && rest[n]-'0' <= 9; n++ {
			values[part] = values[part]*10 + int(rest[n]-'0')
		}
		if digits[part] = n; n == 0 {
			if values[part], n = readMonth(rest); n == 0 {
				return d, false
			}
		}
		rest = rest[n:]
	}
	if d.clock = rest; len(rest) > 0 && (rest[0] != ' ' && rest[0] != 'T' || !bytes.Contains(rest[:min(len(rest), 4)], []byte(":"))) {
		return d, false
	}
	switch {
	case digits[0] == 4 && digits[1] <= 2 && digits[2] > 0 && digits[2] <= 2:
		d.dayFirst = makeDay(values[0], values[1], values[2])
		d.monthFirst = d.dayFirst
	case digits[2] == 4 && digits[0] <= 2 && digits[1] <= 2 && digits[0]+digits[1] > 0:
		d.dayFirst, d.monthFirst = makeDay(values[2], values[1], values[0]), makeDay(values[2], values[0], values[1])
		if digits[0] == 0 {
			d.dayFirst = d.monthFirst
		} else if digits[1] == 0 || dotted {
			d.monthFirst = d.dayFirst
		}
	}
	return d, d.dayFirst != day{} || d.monthFirst != day{}
}

// readMonth reads an English name, whole or shortened, and returns its size too.
func readMonth(text []byte) (month, size int) {
	for size < len(text) && isLetter(text[size]) {
		size++
	}
	for m := time.January; m <= time.December && size >= 3; m++ {
		if name := m.String(); size <= len(name) && among(text[:size], name[:size]) {
			return int(m), size
		}
	}
	return 0, 0
}

package project

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/covey-mesh/covey/kernels"
)

// FileError is a mistake in a project file or in a --set.
type FileError struct {
	// Line is 0 if the mistake is on no line of the file.
	Line int
	// Key is the dotted key at fault, if there is one. Message names it too.
	Key, Message string
	cause        error
}

func (e *FileError) Error() string {
	if e.Line == 0 {
		return e.Message
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message)
}

// escaped makes safe a message that may hold a user's text.
func escaped(message string) string {
	var safe []byte
	for _, r := range message {
		safe = kernels.AppendRune(safe, r)
	}
	return string(safe)
}

// quote makes a user's text short and safe enough for a message.
func quote(s string) string {
	const limit = 60
	if len(s) > limit {
		s = strings.ToValidUTF8(s[:limit], "") + "…"
	}
	if strings.Contains(s, `"`) && strconv.Quote(s) == `"`+strings.ReplaceAll(s, `"`, `\"`)+`"` {
		return "`" + s + "`"
	}
	return strconv.Quote(s)
}

// Advice ends a message about a word that is not among the choices.
func Advice(word string, choices []string) string {
	if likely := Suggest(word, choices); likely != "" {
		return fmt.Sprintf("; did you mean %q?", likely)
	}
	if len(choices) == 0 {
		return ""
	}
	return "; the choices are " + strings.Join(choices, ", ")
}

// Suggest returns the choice that word is most likely a misspelling of, or "".
func Suggest(word string, choices []string) string {
	const longest = 100
	typed := []rune(strings.ToLower(word))
	likely, least := "", len(typed)
	for _, choice := range choices {
		meant := []rune(strings.ToLower(choice))
		allowed := max(len(typed), len(meant)) / 3
		if max(len(typed), len(meant)) > longest {
			continue
		}
		slips := editDistance(typed, meant)
		shortened := len(typed) >= 3 && strings.HasPrefix(string(meant), string(typed))
		if shortened {
			slips = min(slips, allowed, len(typed)-1)
		}
		if slips <= allowed && slips < least {
			likely, least = choice, slips
		}
	}
	return likely
}

// editDistance counts the letters added, dropped, changed or swapped with a neighbour.
func editDistance(a, b []rune) int {
	var older, previous []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = previous[j-1]
			default:
				row[j] = 1 + min(previous[j-1], previous[j], row[j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					row[j] = min(row[j], 1+older[j-2])
				}
			}
		}
		older, previous = previous, row
	}
	return previous[len(b)]
}

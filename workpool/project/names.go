package project

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/covey-mesh/covey/kernels"
)

// A path in a working folder has at most maxPath bytes, in maxPathDepth names.
const maxPath, maxPathDepth = 400, 32

// checkPath admits only relative paths that every system can create.
func checkPath(p string) error {
	if len(p) > maxPath || strings.Count(p, "/") >= maxPathDepth {
		return fmt.Errorf("is over the limit of %d bytes or %d levels", maxPath, maxPathDepth)
	}
	for name := range strings.SplitSeq(p, "/") {
		if !kernels.ValidFileName(name) {
			return fmt.Errorf(`is not a name on every system: it may not hold \ : * ? " < > | or control characters, end in a dot or a space, or pass %d bytes`, kernels.MaxText)
		}
		if device(name) {
			return errors.New("is the name of a device on Windows")
		}
	}
	return nil
}

func device(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	if stem = strings.TrimRight(stem, " "); len(stem) < 3 || len(stem) > len("CONOUT$") {
		return false
	}
	stem = strings.ToUpper(stem)
	numbered := (stem[:3] == "COM" || stem[:3] == "LPT") && slices.Contains(strings.Split("123456789¹²³", ""), stem[3:])
	return numbered || slices.Contains([]string{"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"}, stem)
}

// workingFolder is the paths taken so far, in lower case. A folder's entry is "".
type workingFolder map[string]string

// add refuses a path that is unsafe, or that some system would take for another.
func (w workingFolder) add(p string) error {
	if err := checkPath(p); err != nil {
		return err
	}
	folded := strings.ToLower(p)
	if other, taken := w[folded]; taken {
		return fmt.Errorf("clashes with %s: names must differ by more than letter case", quote(cmp.Or(other, folded+"/")))
	}
	w[folded] = p
	for dir := path.Dir(folded); dir != "."; dir = path.Dir(dir) {
		other, taken := w[dir]
		if other != "" {
			return fmt.Errorf("needs a folder where %s is a file", quote(other))
		}
		if taken {
			break
		}
		w[dir] = ""
	}
	return nil
}

// naturalOrder puts "a2" before "a10". Only equal texts tie.
func naturalOrder(a, b string) int {
	digits := func(s string) (n int) {
		for n < len(s) && s[n] >= '0' && s[n] <= '9' {
			n++
		}
		return n
	}
	for x, y := a, b; ; {
		if x == "" || y == "" {
			return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(a, b))
		}
		i, j, order := digits(x), digits(y), 0
		if i > 0 && j > 0 {
			m, n := strings.TrimLeft(x[:i], "0"), strings.TrimLeft(y[:j], "0")
			order = cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n))
		} else {
			i, j, order = 1, 1, cmp.Compare(x[0], y[0])
		}
		if order != 0 {
			return order
		}
		x, y = x[i:], y[j:]
	}
}

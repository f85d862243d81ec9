package jsonl

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/covey-mesh/covey/kernels"
)

// Read returns a table with a row for each line that is not blank, and a column
// for each key that has a value somewhere. It refuses a table that would pack to
// more than kernels.MaxBlockOutput. Errors count the lines from firstLine.
func Read(data []byte, firstLine int) (*kernels.Table, error) {
	b := builder{room: kernels.MaxBlockOutput}
	for line := range bytes.Lines(data) {
		if len(Trim(line)) > 0 {
			b.height++
		}
	}
	var members []member
	number := firstLine - 1
	for line := range bytes.Lines(data) {
		number++
		if line = Trim(line); len(line) == 0 {
			continue
		}
		var err error
		if members, err = parse(members[:0], line, 0); err == nil {
			err = b.add(members)
		}
		if errors.Is(err, errFull) {
			return nil, fmt.Errorf("line %d brings the table above %d MiB", number, kernels.MaxBlockOutput>>20)
		} else if err != nil {
			return nil, fmt.Errorf("line %d %w", number, err)
		}
	}
	return b.table(), nil
}

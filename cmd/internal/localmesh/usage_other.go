//go:build !linux

package localmesh

import "errors"

// Usage needs Linux's process table.
func (p *Process) Usage() (processes, resident int, err error) {
	return 0, 0, errors.New("measuring a process needs Linux")
}

package node

import "fmt"

// Cause is why a node refused a request.
type Cause int

const (
	// BadInput is a mistake in a flag, a ticket or a name.
	BadInput Cause = iota + 1
	// NotFound is a project that the node does not have.
	NotFound
	// Conflict is a request that the project's state or this node's invite does not allow.
	Conflict
)

// Refusal is an error that the user can put right. A bad project file gives a
// *project.FileError instead.
type Refusal struct {
	Cause   Cause
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func refuse(cause Cause, format string, args ...any) error {
	return &Refusal{cause, fmt.Sprintf(format, args...)}
}

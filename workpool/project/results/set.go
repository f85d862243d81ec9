package results

import (
	"iter"

	"github.com/covey-mesh/covey/workpool/project"
)

// Set is some or all of a project's results, with their inputs.
type Set struct {
	Map *project.Map
	// Chunks come in task order, and are the same each time that they are read.
	// A program's chunks each have their own columns.
	Chunks iter.Seq2[Chunk, error]
}

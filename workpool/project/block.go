package project

import "github.com/covey-mesh/covey/kernels"

// DecodeBlock appends a block's output to a table of the project's outputs.
func (m *Manifest) DecodeBlock(outputs *kernels.Table, block uint64, data []byte) error {
	from, to := m.BlockTasks(block)
	return outputs.Decode(data, int(to-from))
}

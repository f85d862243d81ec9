package gotest

import (
	"slices"
	"time"
)

// Chains is a kernels.Checkpoints that keeps every chain that it has held.
type Chains struct {
	Chain   [][]byte
	History [][][]byte
	// Progress is that of the last frame.
	Progress time.Duration
}

func (c *Chains) Load() [][]byte { return c.Chain }

func (c *Chains) Save(frame []byte, base bool, progress time.Duration) {
	if base {
		c.Chain = nil
	}
	c.Chain, c.Progress = append(slices.Clip(c.Chain), frame), progress
	c.History = append(c.History, c.Chain)
}

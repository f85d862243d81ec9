package node

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// restAfter is how long after its last work a node gives spare memory back.
	restAfter = 3 * time.Second
	// headroom is the further garbage that a working node may leave between collections.
	// Its heap is small and its records large, so it would otherwise collect all the time.
	headroom       = 24 << 20
	headroomPeriod = 250 * time.Millisecond
	usualGCPercent = 100
)

// leaveHeadroom follows the live heap, so that a large one is not multiplied. Only the loop may call it.
func (n *Node) leaveHeadroom() {
	if time.Since(n.sized) < headroomPeriod {
		return
	}
	n.sized = time.Now()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(usualGCPercent + int(100*headroom/max(live[0].Value.Uint64(), headroom/3)))
}

func giveMemoryBack() {
	debug.SetGCPercent(usualGCPercent)
	runtime.GC() // pooled buffers outlive one collection
	debug.FreeOSMemory()
}

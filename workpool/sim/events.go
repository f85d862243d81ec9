package sim

import (
	"container/heap"
	"time"
)

// clock is virtual time. Events that are due together run in the order made.
type clock struct {
	now    time.Duration
	events events
	serial int
}

func (c *clock) after(d time.Duration, do func()) {
	c.serial++
	heap.Push(&c.events, &event{c.now + d, c.serial, do})
}

// pass runs the events of the next while.
func (c *clock) pass(d time.Duration) {
	end := c.now + d
	for len(c.events) > 0 && c.events[0].at <= end {
		e := heap.Pop(&c.events).(*event)
		c.now = e.at
		e.do()
	}
	c.now = end
}

type event struct {
	at     time.Duration
	serial int
	do     func()
}

type events []*event

func (q events) Len() int      { return len(q) }
func (q events) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *events) Push(e any)   { *q = append(*q, e.(*event)) }

func (q events) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].serial < q[j].serial
}

func (q *events) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

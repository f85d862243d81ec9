package results

import (
	"bufio"
	"io"
	"iter"
	"runtime"
)

const (
	// maxWorkers is more than enough to outrun a disk, and bounds memory.
	maxWorkers = 8
	// heavy is the bytes of a batch with so long a row that no other is begun beside it.
	heavy = 4 * batchBytes
)

// writeLines formats batches on several cores, and writes them in order.
func writeLines(w io.Writer, s *shape, in style, batches iter.Seq2[batch, error]) error {
	var header []byte
	if !in.json {
		header = csvHeader(s.columns())
	}
	out := bufio.NewWriterSize(w, max(len(header), 32<<10))
	out.Write(header)
	busy := make(chan chan *formatter, min(runtime.GOMAXPROCS(0), maxWorkers)+1)
	defer func() {
		for len(busy) > 0 {
			<-<-busy
		}
	}()
	// idle is a stack, so that long rows keep to one formatter's memory.
	var idle []*formatter
	drain := func(to int) error {
		for len(busy) > to {
			f := <-<-busy
			if _, err := out.Write(f.lines); err != nil {
				return err
			}
			idle = append(idle, f)
		}
		return nil
	}
	for b, err := range batches {
		if err != nil {
			return err
		}
		if len(idle) == 0 {
			idle = append(idle, newFormatter(s, in))
		}
		f, done := idle[len(idle)-1], make(chan *formatter, 1)
		idle = idle[:len(idle)-1]
		busy <- done
		go func() {
			f.format(b)
			done <- f
		}()
		left := cap(busy) - 1
		if b.bytes >= heavy {
			left = 0
		}
		if err := drain(left); err != nil {
			return err
		}
	}
	if err := drain(0); err != nil {
		return err
	}
	return out.Flush()
}

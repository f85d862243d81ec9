package results

import (
	"bufio"
	"io"
	"iter"
	"runtime"

	"github.com/covey-mesh/covey/workpool/project"
)

// maxWorkers is more than enough to outrun a disk, and bounds memory.
const maxWorkers = 8

// writeLines formats batches on several cores, and writes them in order.
func writeLines(w io.Writer, m *project.Manifest, l *layout, batches iter.Seq2[Chunk, error]) error {
	out := bufio.NewWriterSize(w, max(len(l.header), 32<<10))
	out.Write(l.header)
	busy := make(chan chan *formatter, min(runtime.GOMAXPROCS(0), maxWorkers)+1)
	defer func() {
		for len(busy) > 0 {
			<-<-busy
		}
	}()
	for batch, err := range batches {
		if err != nil {
			return err
		}
		var f *formatter
		if len(busy) < cap(busy) {
			f = newFormatter(l, m.Params)
		} else {
			f = <-<-busy
			if _, err := out.Write(f.lines); err != nil {
				return err
			}
		}
		done := make(chan *formatter, 1)
		busy <- done
		go func() {
			f.format(batch)
			done <- f
		}()
	}
	for len(busy) > 0 {
		out.Write((<-<-busy).lines)
	}
	return out.Flush()
}

package node

import (
	"bufio"
	"encoding/gob"
	"io"
	"iter"
	"math"
	"os"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project/results"
)

// spool keeps a try's results in a file, since some formats read them twice.
type spool struct {
	dir   string
	file  *os.File
	out   *gob.Encoder
	count int
}

type spooled struct {
	First   uint64
	Outputs []byte
	Logs    []kernels.Log
}

func (s *spool) add(c results.Chunk) (err error) {
	if c.Outputs.Rows == 0 {
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "results"); err != nil {
			return err
		}
		s.out = gob.NewEncoder(s.file)
	}
	s.count++
	return s.out.Encode(spooled{c.First, c.Outputs.Pack(nil), c.Logs})
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
	}
}

// chunks yields what has been added.
func (s *spool) chunks(yield func(results.Chunk, error) bool) {
	in := gob.NewDecoder(bufio.NewReader(io.NewSectionReader(s.file, 0, math.MaxInt64)))
	for range s.count {
		var c spooled
		var outputs *kernels.Table
		err := in.Decode(&c)
		if err == nil {
			outputs, err = kernels.Unpack(c.Outputs)
		}
		if !yield(results.Chunk{First: c.First, Outputs: outputs, Logs: c.Logs}, err) || err != nil {
			return
		}
	}
}

// replay returns results that can be read any number of times. With keep they
// are computed once, and otherwise each time. fresh sees each task once.
func (s *spool) replay(from uint64, compute func(from uint64) iter.Seq2[results.Chunk, error], keep bool, fresh func(results.Chunk)) iter.Seq2[results.Chunk, error] {
	seen := from
	return func(yield func(results.Chunk, error) bool) {
		for c, err := range s.chunks {
			if !yield(c, err) || err != nil {
				return
			}
		}
		for c, err := range compute(from) {
			if err == nil && keep {
				from, err = c.First+uint64(c.Outputs.Rows), s.add(c)
			}
			if err == nil && c.First+uint64(c.Outputs.Rows) > seen {
				fresh(clip(c, seen, math.MaxUint64))
				seen = c.First + uint64(c.Outputs.Rows)
			}
			if !yield(c, err) || err != nil {
				return
			}
		}
	}
}

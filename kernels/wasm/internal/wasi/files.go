package wasi

import (
	"bytes"
	"fmt"
	"io"
	"math"
)

const maxOpen = 1024

// descriptor is an open file.
type descriptor struct {
	// Node is a number in the folder, or one of the constants below.
	Node   int32
	Offset int64
}

const (
	closed int32 = iota - 4
	stdin
	stdout
	stderr
	root
)

const (
	rightToSeek  = 1 << 2
	rightToTell  = 1 << 5
	rightToWrite = 1 << 6
	allRights    = 1<<30 - 1
)

func (s *System) descriptor(number uint32) *descriptor {
	if number >= uint32(len(s.open)) || s.open[number].Node == closed {
		return nil
	}
	return &s.open[number]
}

// onFile makes a call whose first argument is a descriptor.
func onFile(params string, f func(*System, *descriptor, args) errno) Function {
	return call(params, func(s *System, a args) errno {
		if d := s.descriptor(a.u32(0)); d != nil {
			return f(s, d, a)
		}
		return badFile
	})
}

func (*System) closeFile(d *descriptor, _ args) errno {
	*d = descriptor{Node: closed}
	return success
}

func (s *System) renumber(d *descriptor, a args) errno {
	to := s.descriptor(a.u32(1))
	if to == nil {
		return badFile
	}
	*d, *to = descriptor{Node: closed}, *d
	return success
}

func (s *System) describe(d *descriptor, a args) errno {
	out, rights := s.record(a.u32(1), 24), uint64(allRights)
	if out[0] = s.folder.typeOf(d.Node); d.Node < 0 {
		rights &^= rightToSeek | rightToTell
	} else {
		rights &^= rightToWrite
	}
	le.PutUint64(out[8:], rights)
	// C asks only for rights that it may inherit, and would not learn that it cannot write.
	le.PutUint64(out[16:], allRights)
	return success
}

// transfer calls move with each of a call's buffers until it says to stop, and
// stores the total at an address.
func (s *System) transfer(a args, result uint32, move func(p []byte) (n int, more bool)) errno {
	const maxBuffers = 1024
	if a.u32(2) > maxBuffers {
		return invalid
	}
	total := 0
	for list, more := s.bytes(a.u32(1), uint64(a.u32(2))*8), true; more && len(list) > 0; list = list[8:] {
		if size := min(uint64(le.Uint32(list[4:])), uint64(math.MaxInt32-total)); size > 0 {
			var n int
			n, more = move(s.bytes(le.Uint32(list), size))
			total += n
		}
	}
	return s.put32(result, total)
}

func (s *System) write(d *descriptor, a args) errno {
	if d.Node != stdout && d.Node != stderr {
		return badFile
	}
	return s.transfer(a, a.u32(3), func(p []byte) (int, bool) {
		if d.Node == stderr {
			_, _ = s.stderr.Write(p) // no result depends on a log
		} else if _, err := s.stdout.Write(p); err != nil {
			panic(err)
		}
		return len(p), true
	})
}

func (s *System) read(d *descriptor, a args) errno {
	if d.Node == stdin {
		return s.transfer(a, a.u32(3), s.readLine)
	}
	return s.readFile(d, a, a.u32(3))
}

func (s *System) readAt(d *descriptor, a args) errno {
	if int64(a[3]) < 0 {
		return invalid
	}
	return s.readFile(&descriptor{d.Node, int64(a[3])}, a, a.u32(4))
}

func (s *System) readFile(d *descriptor, a args, result uint32) errno {
	switch s.folder.typeOf(d.Node) {
	case typeFile:
		return s.transfer(a, result, func(p []byte) (int, bool) {
			n := s.folder.readAt(d.Node, p, d.Offset)
			d.Offset += int64(n)
			return n, n == len(p)
		})
	case typeFolder:
		return isFolder
	}
	return badFile
}

// readLine fills p up to the end of a line, in whatever pieces the input comes.
func (s *System) readLine(p []byte) (n int, more bool) {
	for more = true; more && n < len(p); {
		if _, err := s.stdin.Peek(1); err == io.EOF {
			return n, false
		} else if err != nil {
			panic(fmt.Errorf("cannot read the kernel's input: %w", err))
		}
		ready, _ := s.stdin.Peek(min(len(p)-n, s.stdin.Buffered()))
		if end := bytes.IndexByte(ready, '\n'); end >= 0 {
			ready, more = ready[:end+1], false
		}
		n += copy(p[n:], ready)
		s.Read += uint64(len(ready))
		_, _ = s.stdin.Discard(len(ready))
	}
	return n, more
}

func (s *System) seek(d *descriptor, offset int64, whence, result uint32) errno {
	if d.Node < 0 {
		return notSeekable
	}
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		offset += d.Offset
	case io.SeekEnd:
		offset += s.folder.size(d.Node)
	default:
		return invalid
	}
	if offset < 0 {
		return invalid
	}
	d.Offset = offset
	return s.put64(result, uint64(offset))
}

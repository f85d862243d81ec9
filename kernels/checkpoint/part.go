package checkpoint

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"slices"
)

const (
	pageSize  = 4096
	wordSize  = 8
	pageWords = pageSize / wordSize
)

type page [pageSize]byte

var zeros page

func (p *page) word(i int) uint64 { return binary.LittleEndian.Uint64(p[i*wordSize:]) }

// Part is one byte string of a state.
type Part struct {
	size int
	// pages are nil until they hold something other than zeros.
	pages []*page
}

// Len is the part's size in bytes.
func (p *Part) Len() int { return p.size }

// Bytes returns a copy of the part.
func (p *Part) Bytes() []byte {
	data := make([]byte, p.size)
	p.CopyTo(data)
	return data
}

// CopyTo overwrites data, which has Len bytes. It leaves equal pages untouched,
// so that unused memory stays unallocated.
func (p *Part) CopyTo(data []byte) {
	for i := range p.pages {
		to := data[i*pageSize : min((i+1)*pageSize, p.size)]
		if from := p.read(i)[:len(to)]; !bytes.Equal(to, from) {
			copy(to, from)
		}
	}
}

func (p *Part) read(i int) *page {
	if p.pages[i] == nil {
		return &zeros
	}
	return p.pages[i]
}

func (p *Part) write(i int) *page {
	if p.pages[i] == nil {
		p.pages[i] = new(page)
	}
	return p.pages[i]
}

func (p *Part) resize(size int) {
	p.size, p.pages = size, resized(p.pages, (size+pageSize-1)/pageSize)
}

// forget zeroes the part, so that the next update is of all that is not zero.
func (p *Part) forget() {
	for _, page := range p.pages {
		if page != nil {
			clear(page[:])
		}
	}
}

// used is the size of data without its pages of zeros.
func used(data []byte) (size int) {
	for piece := range slices.Chunk(data, pageSize) {
		if !bytes.Equal(piece, zeros[:len(piece)]) {
			size += len(piece)
		}
	}
	return size
}

// update makes the part equal to data, writes the runs of words that changed,
// and returns how many bytes that took.
func (p *Part) update(data []byte, to io.Writer) (written int64) {
	p.resize(len(data))
	out := binary.AppendUvarint(make([]byte, 0, 2*pageSize), uint64(len(data)))
	flush := func() {
		n, _ := to.Write(out)
		written, out = written+int64(n), out[:0]
	}
	var last page
	end := 0 // of the last run, in words
	for i := range p.pages {
		now := &last
		if rest := data[i*pageSize:]; len(rest) >= pageSize {
			now = (*page)(rest)
		} else {
			copy(last[:], rest)
		}
		if *now == *p.read(i) {
			continue
		}
		was := p.write(i)
		for at := 0; at < pageWords; at++ {
			if now.word(at) == was.word(at) {
				continue
			}
			from := at
			for at++; at < pageWords && now.word(at) != was.word(at); {
				at++
			}
			run := now[from*wordSize : at*wordSize]
			out = binary.AppendUvarint(out, uint64(at-from))
			out = binary.AppendUvarint(out, uint64(i*pageWords+from-end))
			out = append(out, run...)
			copy(was[from*wordSize:], run)
			end = i*pageWords + at
		}
		flush()
	}
	out = append(out, 0)
	flush()
	return written
}

// apply reads what update wrote, unless the part would exceed limit bytes.
func (p *Part) apply(from *bufio.Reader, limit int64) bool {
	size, err := binary.ReadUvarint(from)
	if err != nil || size > uint64(limit) {
		return false
	}
	p.resize(int(size))
	words := uint64(len(p.pages)) * pageWords
	for at := uint64(0); ; {
		count, err := binary.ReadUvarint(from)
		if err != nil || count == 0 {
			return err == nil
		}
		gap, err := binary.ReadUvarint(from)
		if err != nil || gap >= words-at {
			return false
		}
		at += gap
		rest := p.write(int(at / pageWords))[at%pageWords*wordSize:]
		if count > uint64(len(rest)/wordSize) {
			return false
		}
		if _, err := io.ReadFull(from, rest[:count*wordSize]); err != nil {
			return false
		}
		at += count
	}
}

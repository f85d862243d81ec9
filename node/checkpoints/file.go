package checkpoints

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

// A chain's file is a label and then its frames, each after a head. Members
// send each other the same bytes, less the label.
const labelSize, headSize = 144, 20

// castagnoli builds its table on first use.
func castagnoli() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) }

var errTorn = errors.New("a checkpoint is torn")

// slot is the chains of which a node needs only the latest.
type slot struct {
	Key Key
	// Author is the node that wrote the chain here, or sent it.
	Circle, Author record.Key
}

type label struct {
	Slot slot
	// ID is random, and new whenever a chain is started or resumed. So two files
	// of one author and ID differ only in length.
	ID uint64
}

// head precedes a frame. Its Sum is the CRC-32C of the other two fields and the frame.
type head struct {
	Size     int64
	Progress time.Duration
	Sum      uint32
}

func (h head) bytes() []byte {
	b, _ := binary.Append(nil, binary.BigEndian, h)
	return b
}

func (h head) sum(frame []byte) uint32 {
	return crc32.Update(crc32.Checksum(h.bytes()[:headSize-4], castagnoli()), castagnoli(), frame)
}

// readHead refuses a frame that would end beyond some bytes.
func readHead(r io.Reader, within int64) (h head, err error) {
	if err := binary.Read(r, binary.BigEndian, &h); err != nil {
		return h, err
	}
	// A power cut can leave zeros at the end of a file.
	if h.Size < 0 || h.Size > within-headSize || h == (head{}) {
		return h, errTorn
	}
	return h, nil
}

// extent is the first frames of a chain.
type extent struct {
	_        struct{} `cbor:",toarray"`
	Frames   int
	Bytes    int64
	Progress time.Duration
}

func (e extent) plus(h head) extent {
	return extent{Frames: e.Frames + 1, Bytes: e.Bytes + headSize + h.Size, Progress: h.Progress}
}

// file is a chain on disk.
type file struct {
	slot
	id   uint64
	path string

	whole extent
	// claimed is the bytes that it counts for against the limits on held chains.
	claimed int64
	// busy is set while it has a writer.
	busy, deleted bool
}

// open goes through an os.Root, so that Windows too lets the file be deleted while it is open.
func (f *file) open(flag int) (*os.File, error) {
	root, err := os.OpenRoot(filepath.Dir(f.path))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(filepath.Base(f.path), flag, 0o600)
}

// section reads the bytes of a chain from one offset to another.
func section(r io.ReaderAt, from, to int64) io.Reader {
	return io.NewSectionReader(r, labelSize+from, to-from)
}

// survey reads a file's label and heads. Sums are checked when frames are used.
func survey(path string) (*file, error) {
	r, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var l label
	info, err := r.Stat()
	if err := cmp.Or(err, binary.Read(r, binary.BigEndian, &l)); err != nil {
		return nil, err
	}
	f, size := &file{slot: l.Slot, id: l.ID, path: path}, info.Size()-labelSize
	for {
		h, err := readHead(section(r, f.whole.Bytes, size), size-f.whole.Bytes)
		if err != nil && f.whole.Frames == 0 {
			return nil, err
		} else if err != nil {
			f.claimed = size
			return f, nil
		}
		f.whole = f.whole.plus(h)
	}
}

// readFrames returns the frames before the first that is torn.
func readFrames(from io.ReaderAt, size int64) (frames [][]byte, whole extent) {
	for r := section(from, 0, size); ; {
		h, err := readHead(r, size-whole.Bytes)
		if err != nil || h.Size != int64(int(h.Size)) {
			return frames, whole
		}
		frame := make([]byte, h.Size)
		if _, err := io.ReadFull(r, frame); err != nil || h.sum(frame) != h.Sum {
			return frames, whole
		}
		frames, whole = append(frames, frame), whole.plus(h)
	}
}

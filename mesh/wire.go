package mesh

import (
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-msgio"

	"github.com/covey-mesh/covey/ledger/record"
)

// frameTimeout is how long one frame may take: the largest, at 150 kB/s.
const frameTimeout = time.Minute

// wire is a stream of frames, each after its length as a varint.
type wire struct {
	network.Stream
	in  msgio.Reader
	out msgio.Writer
}

func newWire(s network.Stream, maxFrame int) *wire {
	return &wire{s, msgio.NewVarintReaderSize(s, maxFrame), msgio.NewVarintWriter(s)}
}

func (w *wire) sendFrame(frame []byte) error {
	if err := w.SetWriteDeadline(time.Now().Add(frameTimeout)); err != nil {
		return err
	}
	return w.out.WriteMsg(frame)
}

func (w *wire) receiveFrame() ([]byte, error) {
	if err := w.SetReadDeadline(time.Now().Add(frameTimeout)); err != nil {
		return nil, err
	}
	return w.in.ReadMsg()
}

func (w *wire) send(v any) error { return w.sendFrame(record.Marshal(v)) }

func (w *wire) receive(v any) error {
	frame, err := w.receiveFrame()
	if err != nil {
		return err
	}
	return record.Unmarshal(frame, v)
}

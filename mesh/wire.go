package mesh

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-msgio"
	"golang.org/x/sync/semaphore"

	"github.com/covey-mesh/covey/ledger/record"
)

const (
	// frameTimeout is how long a frame may take, or each frameStride of a larger one.
	frameTimeout = time.Minute
	// A frame of up to smallFrame needs no room, and is written in one piece.
	smallFrame = 16 << 10
)

// wire is a stream of frames, each after its length as a varint.
type wire struct {
	network.Stream
	in       msgio.Reader
	maxFrame int
	// If room is set, a frame waits for some until ctx ends, and holds it until the next frame or Close.
	room *semaphore.Weighted
	ctx  context.Context
	held int64
	// size is that of the last frame received.
	size int
}

func newWire(s network.Stream, maxFrame int) *wire {
	s = &paced{Stream: s}
	return &wire{Stream: s, in: msgio.NewVarintReaderSize(s, maxFrame), maxFrame: maxFrame}
}

func (w *wire) sendFrame(frame []byte) error {
	if len(frame) <= smallFrame {
		return msgio.NewVarintWriter(w.Stream).WriteMsg(frame)
	}
	if _, err := w.Write(binary.AppendUvarint(nil, uint64(len(frame)))); err != nil {
		return err
	}
	_, err := w.Write(frame)
	return err
}

func (w *wire) receiveFrame() ([]byte, error) {
	w.release()
	err := w.SetReadDeadline(time.Now().Add(frameTimeout))
	if err == nil {
		w.size, err = w.in.NextMsgLen()
	}
	if err == nil && w.room != nil && smallFrame < w.size && w.size <= w.maxFrame {
		if err = w.room.Acquire(w.ctx, int64(w.size)); err == nil {
			w.held, err = int64(w.size), w.SetReadDeadline(time.Now().Add(frameTimeout))
		}
	}
	if err != nil {
		return nil, err
	}
	return w.in.ReadMsg()
}

// release gives back the room of the last frame.
func (w *wire) release() {
	if w.held > 0 {
		w.room.Release(w.held)
		w.held = 0
	}
}

func (w *wire) Close() error {
	w.release()
	return w.Stream.Close()
}

func (w *wire) send(v any) error { return w.sendFrame(record.Marshal(v)) }

func (w *wire) receive(v any) error {
	frame, err := w.receiveFrame()
	if err != nil {
		return err
	}
	return decode(frame, v)
}

func decode(frame []byte, v any) error {
	if err := record.Unmarshal(frame, v); err != nil {
		return malformed{err}
	}
	return nil
}

// malformed is a frame that arrived whole and makes no sense.
type malformed struct{ error }

// isBreach tells a broken protocol from a broken connection.
func isBreach(err error) bool {
	_, is := err.(malformed)
	return is || err == msgio.ErrMsgTooLarge
}

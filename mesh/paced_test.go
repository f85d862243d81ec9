package mesh

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/covey-mesh/covey/ledger/record"
)

// pipeEnd is as much of a stream as a wire uses.
type pipeEnd struct {
	network.Stream
	pipe net.Conn
}

func (e pipeEnd) Read(p []byte) (int, error)         { return e.pipe.Read(p) }
func (e pipeEnd) Write(p []byte) (int, error)        { return e.pipe.Write(p) }
func (e pipeEnd) SetReadDeadline(t time.Time) error  { return e.pipe.SetReadDeadline(t) }
func (e pipeEnd) SetWriteDeadline(t time.Time) error { return e.pipe.SetWriteDeadline(t) }

func TestLargeFramesCrossSlowLinksButMayNotTrickle(t *testing.T) {
	for perSecond, crosses := range map[int64]bool{10_000: true, 2_000: false} {
		synctest.Test(t, func(t *testing.T) {
			sender, in := net.Pipe()
			out, receiver := net.Pipe()
			sent := make(chan error)
			go func() { sent <- newWire(pipeEnd{pipe: sender}, 0).sendFrame(make([]byte, record.MaxBytes)) }()
			go func() {
				for err := error(nil); err == nil; time.Sleep(time.Second) {
					_, err = io.CopyN(out, in, perSecond)
				}
			}()
			_, errReceive := newWire(pipeEnd{pipe: receiver}, record.MaxBytes).receiveFrame()
			if errSend := <-sent; (errSend == nil) != crosses || (errReceive == nil) != crosses {
				t.Errorf("at %d B/s, sending gave %v and receiving %v", perSecond, errSend, errReceive)
			}
			in.Close()
			out.Close()
			time.Sleep(2 * time.Second)
		})
	}
}

package blobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

const (
	// worthKeeping is the bytes for which a transfer outlasts a broken connection.
	worthKeeping = 1 << 20
	// reconnect is how long it then waits for a member that has the rest.
	reconnect = 10 * time.Second
)

var (
	errWrong = errors.New("the member sent other bytes")
	errMixed = errors.New("one of the members sent other bytes")
	errLacks = errors.New("the member lacks the rest of the part")
)

// transfer fetches blobs from one member at a time. A blob that one member
// leaves unfinished is taken up by the next.
type transfer struct {
	x       *Exchange
	project record.ID
	staged  blob.Folder
	wanted  []record.Blob

	// part is the start of wanted[0].
	part *blob.Writer
	// distrust is set once a blob from several members was wrong. From then on
	// each blob comes from one, so that the liar is known.
	distrust bool

	// The pull writes these, and the watch reads them.
	received atomic.Int64
	current  atomic.Pointer[record.Blob]

	// rates has each member's bytes a second, or failed.
	rates map[record.Key]float64
	// trial is how long a slow member has before another is tried.
	trial time.Duration
}

// run ends with wanted as what it could not get.
func (t *transfer) run(ctx context.Context) error {
	defer t.dropPart()
	t.rates, t.trial = map[record.Key]float64{}, shortestTrial
	member := t.x.brisk.Load()
	for lastSeen := time.Now(); len(t.wanted) > 0; {
		guessed := member != nil
		if !guessed {
			member = t.find(ctx, t.wanted[0], 0)
		}
		var err error
		switch {
		case ctx.Err() != nil:
			err = ctx.Err()
		case member != nil:
			member, err = t.try(ctx, *member, guessed)
			lastSeen = time.Now()
		case t.held() >= worthKeeping && time.Since(lastSeen) < reconnect:
			pause(ctx, time.Second)
		default:
			err = fmt.Errorf("no connected member has file %.16s… (%s)", t.wanted[0].ID, humanize.IBytes(uint64(t.wanted[0].Size)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// try gets what it can from a member, and may name a better one. Its only
// errors are this device's own. Unless guessed, the member said that it has wanted[0].
func (t *transfer) try(ctx context.Context, member mesh.Member, guessed bool) (better *mesh.Member, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	first, start := t.wanted[0], time.Now()
	t.received.Store(0)
	t.current.Store(&first)
	watched, resumable := make(chan *mesh.Member), !t.distrust
	go func() {
		better := t.watch(ctx, member, resumable)
		cancel()
		watched <- better
	}()
	err := t.pull(ctx, member)
	cancel()
	better = <-watched

	if _, local := errors.AsType[*fs.PathError](err); local {
		return nil, err
	}
	lacked := len(t.wanted) > 0 && t.wanted[0] == first
	lied := errors.Is(err, errWrong) || err == nil && lacked && !guessed
	// A stream that broke after much progress is worth another go, unless that would start over.
	broke := err != nil && err != errMixed && better == nil && (t.received.Load() < worthKeeping || t.distrust)
	if lied || broke {
		t.rates[member.Node] = failed
	}
	if took := time.Since(start); err == nil && !lacked && (took < briskAnswer || float64(t.received.Load()) > briskRate*took.Seconds()) {
		t.x.brisk.Store(&member)
		t.x.letDown.Delete(member.Voter.Key)
	} else {
		t.x.brisk.Store(nil)
	}
	if lied || broke {
		t.x.letDown.Store(member.Voter.Key, true)
	}
	return better, nil
}

// pull stages all that one member gives.
func (t *transfer) pull(ctx context.Context, member mesh.Member) error {
	if t.distrust {
		t.dropPart()
	}
	got, started := map[record.Blob]bool{}, t.wanted[0]
	err := t.x.mesh.FetchBlobs(ctx, member, t.project, t.wanted, t.held(), func(b record.Blob, r io.Reader) (err error) {
		if b != started && t.part != nil {
			return errLacks
		}
		started = b
		t.current.Store(&b)
		err = t.take(b, r)
		got[b] = err == nil
		return err
	})
	t.wanted = slices.DeleteFunc(t.wanted, func(b record.Blob) bool { return got[b] })
	if t.part != nil {
		i := slices.Index(t.wanted, started)
		t.wanted[0], t.wanted[i] = t.wanted[i], t.wanted[0]
	}
	return err
}

// take adds the rest of a blob to the part, and stages it if it is right.
func (t *transfer) take(b record.Blob, r io.Reader) (err error) {
	mixed := t.held() > 0
	if t.part == nil {
		if t.part, err = t.staged.Create(); err != nil {
			return err
		}
	}
	if _, err := t.part.ReadFrom(counted{r, &t.received}); err != nil {
		return err
	}
	found := t.part.Blob()
	if found.Size < b.Size {
		return io.ErrUnexpectedEOF
	}
	defer t.dropPart()
	switch {
	case found == b:
		t.received.Add(fileOverhead)
		_, err = t.part.Commit()
		return err
	case mixed:
		t.distrust = true
		return errMixed
	}
	return errWrong
}

// held returns the bytes in the part.
func (t *transfer) held() int64 {
	if t.part == nil {
		return 0
	}
	return t.part.Blob().Size
}

func (t *transfer) dropPart() {
	if t.part != nil {
		t.part.Discard()
		t.part = nil
	}
}

// counted adds up what is read.
type counted struct {
	io.Reader
	total *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.total.Add(int64(n))
	return n, err
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

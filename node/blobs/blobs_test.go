package blobs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/covey-mesh/covey/ledger"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/mesh"
)

func TestGetAllGathersFromSeveralMembers(t *testing.T) {
	t.Parallel()
	a := join(t)
	b := join(t, a.Device)
	c := join(t, a.Device, b.Device)
	all := append(a.publish(t, mesh.MaxBlobs+50, 100), b.publish(t, 2, 1<<20)...)
	all = append(all, all[0], a.publish(t, 1, 0)[0], b.publish(t, 1, 7)[0])
	check(t, c.GetAll(t.Context(), project, all))
	if left, _ := os.ReadDir(filepath.Join(c.Dir, "blobs", "scratch")); !c.holdsAll(all) || len(left) > 0 || c.flights != nil {
		t.Errorf("holds all: %v, with %d scratch folders and %d flights left", c.holdsAll(all), len(left), len(c.flights))
	}
}

func TestABlobThatNobodyHas(t *testing.T) {
	t.Parallel()
	a := join(t)
	b := join(t, a.Device)
	there, absent := a.publish(t, 1, 100)[0], record.BlobOf(noise(9, 2048))
	err := b.GetAll(t.Context(), project, []record.Blob{there, absent})
	if want := "no connected member has file " + absent.ID.String()[:16] + "… (2.0 KiB)"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
	if !b.holdsAll([]record.Blob{there}) {
		t.Error("the other blob was thrown away")
	}
	if _, err := b.Get(t.Context(), record.ID{7}, a.publish(t, 1, 101)[0]); err == nil {
		t.Error("a blob was served under another project")
	}
	for _, size := range []int64{-1, 99, 101, record.MaxBlob + 1} {
		if _, err := a.Read(t.Context(), project, record.Blob{ID: there.ID, Size: size}); err == nil || !a.holdsAll([]record.Blob{there}) {
			t.Errorf("a false size of %d gave %v, or cost the true file", size, err)
		}
	}
}

func TestCallersShareOneFetchThatOutlivesTheFirst(t *testing.T) {
	t.Parallel()
	data, release := noise(1, 1<<20), make(chan struct{})
	source := newMock(t, func(w io.Writer, _ int64) error { <-release; return write(w, data) })
	n, b := join(t, source.Device), record.BlobOf(data)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { eventually(t, "the fetch starts", func() bool { return source.copies.Load() == 1 }); cancel() }()
	if _, err := n.Get(ctx, project, b); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() { n.mustGet(t, project, b) })
	}
	close(release)
	if callers.Wait(); source.copies.Load() != 1 {
		t.Errorf("fetched %d times", source.copies.Load())
	}
}

func TestBadMembersArePassedOver(t *testing.T) {
	t.Parallel()
	data, wrong := noise(1, 1<<20), noise(2, 1<<20)
	const half = 1 << 19
	for name, c := range map[string]struct {
		send func(context.Context, io.Writer) error
		// skip is where the good member should first be asked to start.
		skip int64
	}{
		"lies":            {send: func(_ context.Context, w io.Writer) error { return write(w, wrong) }},
		"stalls":          {send: func(ctx context.Context, _ io.Writer) error { <-ctx.Done(); return nil }},
		"breaks off":      {func(_ context.Context, w io.Writer) error { return write(w, data[:half]) }, half},
		"lies in part":    {func(_ context.Context, w io.Writer) error { return write(w, wrong[:half]) }, half},
		"stalls half-way": {func(ctx context.Context, w io.Writer) error { write(w, data[:half]); <-ctx.Done(); return nil }, half},
		"trickles": {skip: -1, send: func(ctx context.Context, w io.Writer) error {
			// Fast enough not to time out, and too slow to finish within the test's time.
			for i := 0; write(w, data[i:i+200]) == nil && pause(ctx, 50*time.Millisecond); i += 200 {
			}
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			skips := make(chan int64, 9)
			good := newMock(t, func(w io.Writer, skip int64) error { skips <- skip; return write(w, data[skip:]) })
			good.hidden.Store(true)
			bad := newMock(t, func(w io.Writer, _ int64) error { good.hidden.Store(false); return c.send(t.Context(), w) })
			join(t, good.Device, bad.Device).mustGet(t, project, record.BlobOf(data))
			if skip := <-skips; bad.copies.Load() != 1 || skip != c.skip && (c.skip >= 0 || skip == 0) {
				t.Errorf("the bad member was asked %d times, and the good one from byte %d", bad.copies.Load(), skip)
			}
		})
	}
}

func TestALoneLiarLeavesNothing(t *testing.T) {
	t.Parallel()
	n := join(t, newMock(t, sends(noise(2, 5000))).Device)
	_, err := n.Get(t.Context(), project, record.BlobOf(noise(1, 5000)))
	if files, _ := os.ReadDir(string(n.Ledger.Blobs(project))); err == nil || len(files) > 0 {
		t.Errorf("got %v, and %d files", err, len(files))
	}
}

func TestTheOnlySourceResumesAfterABrokenStream(t *testing.T) {
	t.Parallel()
	data := noise(1, 3*worthKeeping)
	var sent atomic.Int64
	flaky := newMock(t, func(w io.Writer, skip int64) error {
		sent.Add(worthKeeping)
		return write(w, data[skip:skip+worthKeeping])
	})
	if join(t, flaky.Device).mustGet(t, project, record.BlobOf(data)); sent.Load() != int64(len(data)) {
		t.Errorf("%d bytes were sent for %d", sent.Load(), len(data))
	}
}

func TestDamageIsNoticedAndMended(t *testing.T) {
	t.Parallel()
	a := join(t)
	b := join(t, a.Device)
	blob := a.publish(t, 1, 9000)[0]
	b.mustGet(t, project, blob)

	b.damage(t, blob)
	if data, err := b.Read(t.Context(), project, blob); err != nil || !bytes.Equal(data, noise(0, 9000)) {
		t.Errorf("Read gave %d bytes and %v", len(data), err)
	}
	check(t, os.Truncate(b.Ledger.Blobs(project).Path(blob.ID), 10))
	b.mustGet(t, project, blob)

	b.damage(t, blob)
	b = start(t, b.Again(t), a.Device)
	b.mustGet(t, project, blob)

	unread := a.publish(t, 1, 9001)[0]
	a.damage(t, unread)
	if _, err := b.Get(t.Context(), project, unread); err == nil {
		t.Error("got a damaged blob")
	}
	eventually(t, "the server drops its damaged file", func() bool { return !a.Ledger.Blobs(project).Has(unread) })
}

func TestAnotherProjectsCopyIsUsed(t *testing.T) {
	t.Parallel()
	n, other := join(t), record.ID{7}
	blobs := n.publish(t, 2, 5000)
	n.damage(t, blobs[1])
	if _, err := n.Get(t.Context(), other, blobs[1]); err == nil {
		t.Error("took a damaged copy")
	}
	n.mustGet(t, other, blobs[0])
	check(t, n.Ledger.Remove(project))
	n.mustGet(t, other, blobs[0])
}

func TestABlobThatDoesNotFitIsNotFetched(t *testing.T) {
	t.Parallel()
	source := newMock(t, sends(nil))
	n := join(t, source.Device)
	n.LeaveRoom(t, 1<<30)
	_, err := n.Get(t.Context(), project, record.Blob{Size: record.MaxBlob})
	if !errors.Is(err, ledger.ErrFull) || !strings.Contains(err.Error(), "free at least") || source.copies.Load() > 0 {
		t.Errorf("got %v after %d requests", err, source.copies.Load())
	}
}

func TestRemoveWinsOverAFetch(t *testing.T) {
	t.Parallel()
	var n atomic.Pointer[node]
	data := noise(1, 5000)
	source := newMock(t, func(w io.Writer, _ int64) error { return errors.Join(n.Load().Ledger.Remove(project), write(w, data)) })
	n.Store(join(t, source.Device))
	_, err := n.Load().Get(t.Context(), project, record.BlobOf(data))
	if left := n.Load().Ledger.WithBlobs(); !errors.Is(err, ledger.ErrRemoved) || len(left) > 0 || n.Load().Put(project, data) == nil {
		t.Errorf("got %v, and folders for %v", err, left)
	}
}

func BenchmarkGet(b *testing.B) {
	for name, c := range map[string]struct{ count, size int }{"large": {1, 256 << 20}, "small": {10_000, 1000}} {
		b.Run(name, func(b *testing.B) {
			source := join(b)
			blobs := source.publish(b, c.count, c.size)
			b.SetBytes(int64(c.count * c.size))
			for b.Loop() {
				b.StopTimer()
				n := join(b, source.Device)
				b.StartTimer()
				check(b, n.GetAll(b.Context(), project, blobs))
				b.StopTimer()
				n.Close()
				b.StartTimer()
			}
		})
	}
	b.Run("present", func(b *testing.B) {
		n := join(b)
		blob := n.publish(b, 1, 16<<20)[0]
		for b.Loop() {
			if _, err := n.Get(b.Context(), project, blob); err != nil {
				b.Fatal(err)
			}
		}
	})
}

package blobs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"sync/atomic"
	"testing"

	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/node/internal/testmesh"
)

var (
	project    = testmesh.Project
	check      = testmesh.Check
	eventually = testmesh.Eventually
	noise      = testmesh.Noise
)

// node is a device with an exchange. Its project's inputs are unknown until they are set.
type node struct {
	*testmesh.Device
	*Exchange
	inputs atomic.Pointer[[]record.Blob]
	asked  atomic.Int64
}

func start(t testing.TB, d *testmesh.Device, others ...*testmesh.Device) *node {
	n := &node{Device: d}
	n.Exchange = New(d.Ledger, d.Mesh, func(context.Context, record.ID) iter.Seq2[record.Blob, error] {
		return func(yield func(record.Blob, error) bool) {
			inputs := n.inputs.Load()
			if n.asked.Add(1); inputs == nil {
				yield(record.Blob{}, errors.New("no such project"))
				return
			}
			each(*inputs)(yield)
		}
	})
	d.Join(t, others...)
	return n
}

func join(t testing.TB, others ...*testmesh.Device) *node {
	return start(t, testmesh.New(t, testmesh.Invite()), others...)
}

// publish gives the node some blobs of one size.
func (n *node) publish(t testing.TB, count, size int) (blobs []record.Blob) {
	check(t, n.Ledger.Stage(project, 0, func(staged blob.Folder) error {
		for i := range count {
			b, err := staged.Put(bytes.NewReader(noise(i, size)))
			check(t, err)
			blobs = append(blobs, b)
		}
		return nil
	}))
	return blobs
}

func (n *node) holdsAll(blobs []record.Blob) bool {
	for _, b := range blobs {
		if _, err := n.Ledger.Blobs(project).Read(b); err != nil {
			return false
		}
	}
	return true
}

func (n *node) mustGet(t *testing.T, project record.ID, b record.Blob) {
	t.Helper()
	path, err := n.Get(t.Context(), project, b)
	check(t, err)
	if data, _ := os.ReadFile(path); record.BlobOf(data) != b {
		t.Fatalf("got %d other bytes", len(data))
	}
}

// damage changes a byte as a failing disk does, leaving the file's size and time.
func (n *node) damage(t *testing.T, b record.Blob) {
	path := n.Ledger.Blobs(project).Path(b.ID)
	info, err := os.Stat(path)
	check(t, err)
	data, err := os.ReadFile(path)
	check(t, err)
	data[len(data)/2]++
	check(t, errors.Join(os.WriteFile(path, data, 0o600), os.Chtimes(path, info.ModTime(), info.ModTime())))
}

// mock is a member that says it has every blob, and sends as a test tells it to.
type mock struct {
	*testmesh.Device
	send   func(w io.Writer, skip int64) error
	copies atomic.Int64
	// hidden makes it say that it has none.
	hidden atomic.Bool
}

func (m *mock) Has(record.ID, record.Blob) bool { return !m.hidden.Load() }

func (m *mock) Copy(w io.Writer, _ record.ID, _ record.Blob, skip int64) error {
	m.copies.Add(1)
	return m.send(w, skip)
}

func newMock(t *testing.T, send func(w io.Writer, skip int64) error) *mock {
	m := &mock{Device: testmesh.New(t, testmesh.Invite()), send: send}
	m.ServeBlobs(m)
	m.Join(t)
	return m
}

func write(w io.Writer, data []byte) error {
	_, err := w.Write(data)
	return errors.Join(err, w.(interface{ Flush() error }).Flush())
}

func sends(data []byte) func(io.Writer, int64) error {
	return func(w io.Writer, skip int64) error { return write(w, data[skip:]) }
}

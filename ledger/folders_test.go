package ledger

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
)

func stage(t *testing.T, l *Ledger, text string) (blob.Folder, record.Blob) {
	t.Helper()
	dir, err := l.Scratch()
	check(t, err)
	b, err := blob.Folder(dir).Put(strings.NewReader(text))
	check(t, err)
	return blob.Folder(dir), b
}

func TestOpenKeepsOnlyTheBlobsOfStoredProjects(t *testing.T) {
	l, manifest, unstored := open(t, t.TempDir()), signer.Sign(record.Body{Kind: record.Manifest}), record.ID{1}
	staged, first := stage(t, l, "first")
	check(t, l.Adopt(staged, manifest.ID))
	check(t, l.Append([]record.Entry{{Record: manifest}}, nil))
	second, err := l.PutBlob(manifest.ID, []byte("second"))
	check(t, err)
	staged, orphan := stage(t, l, "orphan")
	check(t, l.Adopt(staged, unstored))
	staged, left := stage(t, l, "left")
	owners := filepath.Join(l.dir, "scratch")
	check(t, os.Mkdir(owners, 0o700))
	check(t, os.WriteFile(filepath.Join(l.Cache(), "compiled"), nil, 0o600))

	l = reopen(t, l)
	defer l.Close()
	if kept := l.Blobs(manifest.ID); !kept.Has(first) || !kept.Has(second) {
		t.Error("a stored project lost a blob")
	}
	if l.Blobs(unstored).Has(orphan) || staged.Has(left) {
		t.Error("blobs of no project are left")
	}
	for _, path := range []string{owners, filepath.Join(l.Cache(), "compiled")} {
		_, err := os.Stat(path)
		check(t, err)
	}
}

func TestNothingOutlivesRemove(t *testing.T) {
	l, project := open(t, t.TempDir()), record.ID{1}
	var started, writers sync.WaitGroup
	for i := range 4 {
		started.Add(1)
		writers.Go(func() {
			for n, begun := 0, sync.OnceFunc(started.Done); !l.IsRemoved(project); n++ {
				l.PutBlob(project, []byte{byte(i), byte(n)})
				l.Checkpoints(project)
				begun()
			}
		})
	}
	started.Wait()
	check(t, l.Remove(project))
	writers.Wait()
	if _, err := l.PutBlob(project, nil); !errors.Is(err, ErrRemoved) {
		t.Errorf("got %v", err)
	}
	l.background.Wait()
	check(t, l.Close())
	if left, _ := filepath.Glob(filepath.Join(l.dir, "blobs", "*", "*")); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestRoomIsNotPromisedTwice(t *testing.T) {
	l := open(t, t.TempDir())
	defer l.Close()
	most := l.Room() / 3 * 2
	release, err := l.Reserve(most)
	check(t, err)
	if _, err := l.Reserve(most); !errors.Is(err, ErrFull) {
		t.Errorf("got %v", err)
	}
	release()
	_, err = l.Reserve(most)
	check(t, err)
}

package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/covey-mesh/covey/ledger/blob"
	"github.com/covey-mesh/covey/ledger/record"
)

func du(t *testing.T, dir string) (bytes int64) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux's du")
	}
	out, err := exec.Command("du", "-sk", dir).Output()
	check(t, err)
	fmt.Sscan(string(out), &bytes)
	return bytes << 10
}

func TestUsedIsWhatDuCounts(t *testing.T) {
	l, first, second := open(t, t.TempDir()), record.ID{1}, record.ID{2}
	defer l.Close()
	agree := func() {
		t.Helper()
		if guess, want := l.Used(), du(t, l.dir); guess < want-64<<10 {
			t.Errorf("before measuring it counts %d of %d", guess, want)
		}
		// Only the few files at the top are left out.
		if l.Measure(); l.Used() > du(t, l.dir) || l.Used() < du(t, l.dir)-16<<10 {
			t.Errorf("it counts %d, and du %d", l.Used(), du(t, l.dir))
		}
	}
	b, err := l.PutBlob(first, make([]byte, 3<<20))
	check(t, err)
	check(t, l.Append([]record.Entry{entry(first, 1, 1<<20), entry(first, 2, 100)}, nil))
	agree()
	check(t, l.Stage(second, b.Size, func(staged blob.Folder) error { return staged.Share(l.Blobs(first), b) }))
	agree()
	check(t, l.Remove(first))
	l.background.Wait()
	agree()
}

func TestBudgetIsRememberedAndRefusesAllButRevocations(t *testing.T) {
	l := open(t, t.TempDir())
	check(t, l.SetBudget(MinBudget))
	l = reopen(t, l)
	defer l.Close()
	if _, err := l.PutBlob(record.ID{1}, make([]byte, l.Room()+1)); !errors.Is(err, ErrFull) || l.Budget() != MinBudget {
		t.Errorf("got %v with a budget of %d", err, l.Budget())
	}
	_, err := l.Reserve(l.Room())
	check(t, err)
	_, err = l.PutBlob(record.Members, []byte("list"))
	check(t, err)
}

// fillBadger stores some MB of records and as many of held outputs, none of them large enough to be a file.
func fillBadger(t *testing.T, l *Ledger, project record.ID, megabytes int) (refs []record.Ref) {
	var entries []record.Entry
	for i := range megabytes * 100 {
		entries = append(entries, entry(project, uint64(i), 10_000))
		refs = append(refs, record.Ref{Project: project, ID: entries[i].Header.ID})
	}
	check(t, l.Append(entries, nil))
	return refs
}

func TestBadgerGivesSpaceBack(t *testing.T) {
	l, project := open(t, t.TempDir()), record.ID{1}
	defer func() { l.Close() }()
	note, tables := "digest/"+project.String(), filepath.Join(l.dir, badgerDir)
	check(t, l.SetNote(note, 1))
	check(t, l.Append(nil, fillBadger(t, l, project, 15)))
	l = reopen(t, l)
	before := du(t, tables)
	l.Compact()
	compacted := du(t, tables)
	check(t, l.Remove(project))
	removed := du(t, tables)
	if t.Logf("%d KiB, %d compacted, %d removed", before>>10, compacted>>10, removed>>10); compacted > 18<<20 || removed > 2<<20 {
		t.Fail()
	}
	if found, _ := l.Note(note, new(int)); found || !errors.Is(l.SetNote(note, 2), ErrRemoved) {
		t.Error("its note outlives it")
	}
	check(t, l.tombstones(func(_ record.ID, done bool) {
		if !done {
			t.Error("the next start would drop it again")
		}
	}))
}

func TestRemovalCutShortIsFinishedAtTheStart(t *testing.T) {
	l, project := open(t, t.TempDir()), record.ID{1}
	e := entry(project, 1, blobSize)
	check(t, l.Append([]record.Entry{e}, nil))
	check(t, l.writeLocked(routine, pair{key(tombstonePrefix, project, nil), []byte{}}))
	l = reopen(t, l)
	defer l.Close()
	check(t, l.Readmit(project))
	_, err := os.Stat(l.blobDir(project))
	if blocks, _ := replay(t, l); len(blocks) > 0 || err == nil || l.IsRemoved(project) {
		t.Errorf("left blocks %v and files: %v", blocks, err)
	}
}

func TestForgetDropsOnlyWhatIsDamaged(t *testing.T) {
	l, project := open(t, t.TempDir()), record.ID{1}
	defer l.Close()
	entries := []record.Entry{entry(project, 0, blobSize), entry(project, 1, blobSize), entry(project, 2, blobSize)}
	check(t, l.Append(entries, nil))
	for i, prefix := range []byte{recordPrefix, heldPrefix} {
		path := l.blobPath(key(prefix, project, entries[i].Header.ID[:]))
		data, err := os.ReadFile(path)
		check(t, err)
		check(t, os.WriteFile(path, bytes.Replace(data, []byte{byte(i), byte(i), byte(i)}, []byte{byte(i), 9, byte(i)}, 1), 0))
	}
	raw, errRaw := l.Raw(project, entries[0].Header.ID)
	held, errHeld := l.Held(project, entries[1].Header.ID)
	if raw != nil || held != nil || !errors.As(errRaw, new(*Damage)) || !errors.As(errHeld, new(*Damage)) {
		t.Errorf("got %v and %v", errRaw, errHeld)
	}
	forgotten, _, err := l.Forget(project)
	if blocks, held := replay(t, l); err != nil || forgotten != 2 || fmt.Sprint(blocks) != "[1 2]" || held != 1 {
		t.Errorf("forgot %d (%v), and left blocks %v with %d held", forgotten, err, blocks, held)
	}
}

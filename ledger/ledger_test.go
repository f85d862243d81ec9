package ledger

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/ledger/record"
)

var signer = record.NewSigner(record.Found(record.Secret{1}, record.Secret{2}))

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Ledger {
	t.Helper()
	l, err := Open(dir)
	check(t, err)
	return l
}

func reopen(t *testing.T, l *Ledger) *Ledger {
	t.Helper()
	check(t, l.Close())
	return open(t, l.dir)
}

// entry is a reveal of one block, with its output held as well.
func entry(project record.ID, block uint64, size int) record.Entry {
	outs := record.Outputs{{Block: block, Data: bytes.Repeat([]byte{byte(block)}, size)}}
	r := signer.Sign(outs.Revealed(record.Reveal, project))
	return record.Entry{Record: r, Header: record.Header{ID: r.ID, Kind: r.Kind, Blocks: r.Blocks}, Held: outs}
}

func replay(t *testing.T, l *Ledger) (blocks []uint64, held int) {
	t.Helper()
	check(t, l.Replay(func(_ record.ID, h record.Header, isHeld bool) error {
		if blocks = append(blocks, h.Blocks[0].From); isHeld {
			held++
		}
		return nil
	}))
	return blocks, held
}

func TestEntriesOfEverySizeComeBackInOrder(t *testing.T) {
	l, project := open(t, t.TempDir()), record.ID{1}
	var entries []record.Entry
	var want []uint64
	// Together they are several times what one transaction may hold.
	for i, size := range slices.Concat([]int{1, blobSize, 8 << 20}, slices.Repeat([]int{blobSize - 1000}, 150), slices.Repeat([]int{1}, 3000)) {
		entries, want = append(entries, entry(project, uint64(9999-i), size)), append(want, uint64(9999-i))
	}
	check(t, l.Append(entries[:2], nil))
	l = reopen(t, l)
	check(t, l.Append(entries[2:], []record.Ref{{Project: project, ID: entries[0].Header.ID}, {Project: project, ID: entries[1].Header.ID}}))
	l = reopen(t, l)
	defer l.Close()

	if blocks, held := replay(t, l); !slices.Equal(blocks, want) || held != len(want)-2 {
		t.Errorf("replayed %d headers with %d held, of %d", len(blocks), held, len(want))
	}
	for i, e := range entries {
		r, err := l.Record(project, e.Header.ID)
		check(t, err)
		held, err := l.Held(project, e.Header.ID)
		check(t, err)
		if !bytes.Equal(r.Raw, e.Record.Raw) || (held == nil) != (i < 2) || len(held.Differ(e.Held)) > 0 {
			t.Fatalf("entry %d came back changed", i)
		}
	}
	if files, _ := os.ReadDir(l.blobDir(project)); len(files) != 3 {
		t.Errorf("%d blobs, want two records and one held output", len(files))
	}
}

func TestRemoveFreesOneProject(t *testing.T) {
	l, gone, kept := open(t, t.TempDir()), record.ID{1}, record.ID{2}
	removed := entry(gone, 1, blobSize)
	check(t, l.Append([]record.Entry{removed, entry(kept, 2, blobSize)}, nil))
	check(t, l.Remove(gone))
	l = reopen(t, l)
	defer l.Close()
	tombstones, err := l.Removed()
	check(t, err)
	raw, err := l.Raw(gone, removed.Header.ID)
	check(t, err)
	_, blobs := os.Stat(l.blobDir(gone))
	if blocks, _ := replay(t, l); !slices.Equal(blocks, []uint64{2}) || !slices.Equal(tombstones, []record.ID{gone}) || raw != nil || blobs == nil {
		t.Errorf("left blocks %v, tombstones %v, %d bytes, blobs %v", blocks, tombstones, len(raw), blobs)
	}
}

func TestDamagedBlobIsAnErrorNotAResult(t *testing.T) {
	l, project := open(t, t.TempDir()), record.ID{1}
	defer l.Close()
	e := entry(project, 1, blobSize)
	check(t, l.Append([]record.Entry{e}, nil))
	damaged := slices.Clone(e.Record.Raw)
	damaged[len(damaged)/2]++
	check(t, os.WriteFile(l.blobPath(key(recordPrefix, project, e.Header.ID[:])), damaged, 0o600))
	if _, err := l.Record(project, e.Header.ID); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
}

func TestOpensAfterAKillLeftEmptyLogs(t *testing.T) {
	l := open(t, t.TempDir())
	check(t, l.SetNote("n", 7))
	check(t, l.Close())
	for _, name := range []string{"00009.mem", "000009.vlog"} {
		check(t, os.WriteFile(filepath.Join(l.dir, "ledger", name), nil, 0o600))
	}
	l = open(t, l.dir)
	defer l.Close()
	var n int
	if found, err := l.Note("n", &n); !found || err != nil || n != 7 {
		t.Errorf("got %d, %v, %v", n, found, err)
	}
}

func TestRefusesAFolderInUseOrOfAnotherFormat(t *testing.T) {
	l := open(t, t.TempDir())
	defer l.Close()
	if _, err := Open(l.dir); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("got %v", err)
	}
	newer := t.TempDir()
	check(t, os.WriteFile(filepath.Join(newer, "format"), []byte("covey 3\n"), 0o600))
	_, err := Open(newer)
	if files, _ := os.ReadDir(newer); err == nil || !strings.Contains(err.Error(), "covey 3") || len(files) != 1 {
		t.Errorf("got %v, and %d files", err, len(files))
	}
}

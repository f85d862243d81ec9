package blob

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/covey-mesh/covey/ledger/record"
)

func put(t testing.TB, f Folder, text string) record.Blob {
	t.Helper()
	b, err := f.Put(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestBlobsComeBackUnderTheirNames(t *testing.T) {
	f := Folder(t.TempDir())
	sizes := []int{0, 1, len(buffer{}) - 1, len(buffer{}), 3*len(buffer{}) + 1}
	for _, size := range slices.Repeat(sizes, 2) {
		data := make([]byte, size)
		rand.NewChaCha8([32]byte{}).Read(data)
		b, err := f.Put(iotest.HalfReader(bytes.NewReader(data)))
		got, readErr := f.Read(b)
		if err != nil || readErr != nil || b != record.BlobOf(data) || !f.Has(b) || !bytes.Equal(got, data) {
			t.Errorf("%d bytes: %v, %v", size, err, readErr)
		}
	}
	if names, _ := f.names(0); len(names) != len(sizes) {
		t.Errorf("the folder has %v", names)
	}
}

func TestAFailedPutLeavesNothing(t *testing.T) {
	f := Folder(t.TempDir())
	_, err := f.Put(io.MultiReader(bytes.NewReader(make([]byte, 1<<20)), iotest.ErrReader(io.ErrClosedPipe)))
	if names, _ := f.names(0); !errors.Is(err, io.ErrClosedPipe) || len(names) > 0 {
		t.Errorf("got %v and %v", err, names)
	}
	w, _ := f.Create()
	defer w.Discard()
	w.size = record.MaxBlob
	if _, err := w.Write([]byte{0}); err == nil || !strings.Contains(err.Error(), "4 GiB") {
		t.Errorf("got %v", err)
	}
}

func TestDamageIsToldFromAFalseSize(t *testing.T) {
	f := Folder(t.TempDir())
	b := put(t, f, "right")
	untrue := record.Blob{ID: b.ID, Size: record.MaxBlob}
	if _, err := f.Read(untrue); err == nil || errors.Is(err, ErrDamaged) || f.Has(untrue) {
		t.Errorf("a false size gave %v", err)
	}
	os.WriteFile(f.Path(b.ID), []byte("wrong"), 0o600)
	if data, err := f.Read(b); data != nil || !errors.Is(err, ErrDamaged) || !errors.Is(f.Copy(io.Discard, b), ErrDamaged) {
		t.Errorf("got %q, %v", data, err)
	}
	if data, _ := f.Read(put(t, f, "right")); string(data) != "right" {
		t.Error("Put did not mend it")
	}
}

func TestAmongInSmallAndLargeFolders(t *testing.T) {
	f := Folder(t.TempDir())
	wanted := []record.Blob{record.BlobOf([]byte("absent")), put(t, f, "here")}
	for i := range 2 * fewFiles {
		if got := f.Among(wanted); f.Sync() != nil || !slices.Equal(got, wanted[1:]) {
			t.Fatalf("among %d files: %v", i+1, got)
		}
		put(t, f, strconv.Itoa(i))
	}
}

func BenchmarkPut(b *testing.B) {
	for _, size := range []int{1000, 256 << 20} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			f, data := Folder(b.TempDir()), make([]byte, size)
			b.SetBytes(int64(size))
			for i := 0; b.Loop(); i++ {
				copy(data, strconv.Itoa(i))
				if _, err := f.Put(bytes.NewReader(data)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

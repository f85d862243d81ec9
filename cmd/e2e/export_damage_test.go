package e2e

import (
	"bytes"
	varint "encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/node"
)

// sections cuts a CAR file into its header and its blocks.
func sections(file []byte) (parts [][]byte) {
	for len(file) > 0 {
		size, n := varint.Uvarint(file)
		parts, file = append(parts, file[:n+int(size)]), file[n+int(size):]
	}
	return parts
}

func TestAnyChangeToAnExportFailsVerify(t *testing.T) {
	s := newScene(t)
	publisher, _ := s.gather(2)
	id := s.run(publisher, "publish", s.folder(map[string]string{"covey.toml": "kernel = 'sum'\ntable = 't.csv'\nblock_size = 2", "t.csv": "a\n1\n2\n"}))
	s.await(publisher, id, completed)
	file, tried := s.bytesOf(s.export(publisher, id)), 0
	if _, err := node.Verify(s.ctx, bytes.NewReader(file), node.Expected{}); err != nil {
		t.Fatal(err)
	}
	fails := func(changed []byte, how string, at int) {
		tried++
		if _, err := node.Verify(t.Context(), bytes.NewReader(changed), node.Expected{Partial: true}); err == nil {
			t.Fatalf("it passes with %s, at %d", how, at)
		} else if record.Printable(err.Error(), 1000) != err.Error() {
			t.Fatalf("%q is not plain text", err)
		}
	}
	parts := sections(file)
	for at := range file {
		for flip := 1; flip < 256; flip++ {
			// Each bit alone and all together, but every value for the header, which no hash covers.
			if flip&(flip-1) == 0 || flip == 255 || at < len(parts[0]) || *long {
				file[at] ^= byte(flip)
				fails(file, "a changed byte", at)
				file[at] ^= byte(flip)
			}
		}
		fails(file[:at], "its end cut off", at)
		fails(slices.Concat(file[:at], file[at+1:]), "a byte dropped", at)
		fails(slices.Concat(file[:at], []byte{0}, file[at:]), "a byte added", at)
	}
	for b := range 256 {
		fails(slices.Concat(file, []byte{byte(b)}), "a byte appended", b)
	}
	cargo := record.Sum([]byte("cargo"))
	extra := slices.Concat([]byte("\x29\x01\x55\x12\x20"), cargo[:], []byte("cargo"))
	for i, part := range parts {
		fails(slices.Concat(slices.Delete(slices.Clone(parts), i, i+1)...), "a block dropped", i)
		for j := range len(parts) + 1 {
			fails(slices.Concat(slices.Insert(slices.Clone(parts), j, part)...), "a block repeated", i)
		}
		fails(slices.Concat(slices.Insert(slices.Clone(parts), i+1, extra)...), "a block added", i)
		for j := range i {
			swapped := slices.Clone(parts)
			swapped[i], swapped[j] = parts[j], part
			fails(slices.Concat(swapped...), "two blocks swapped", i)
		}
	}
	t.Logf("all %d changes to an export of %d bytes in %d blocks failed", tried, len(file), len(parts)-1)
}

func TestChangedBytesOfALargerExportFailTheCommand(t *testing.T) {
	s, samples := newScene(t), 25
	if *long {
		samples = 500
	}
	publisher, _ := s.trusting(2)
	id := s.run(publisher, "publish", s.folder(map[string]string{
		"covey.toml": "command = ['sh', 'k.sh', '{n}']\nfiles = ['data']\nblock_size = 1\nparams.n = [1, 100000, 900000, 1500000]",
		"k.sh":       `head -c "$1" data`, "data": strings.Repeat("x", 2_500_000),
	}))
	s.await(publisher, id, completed)
	file, random := s.bytesOf(s.export(publisher, id)), rand.New(rand.NewPCG(1, 2))
	path, out := filepath.Join(t.TempDir(), "changed.car"), filepath.Join(t.TempDir(), "r.csv")
	check(t, os.WriteFile(path, file, 0o600))
	s.verify(path)
	parts := sections(file)
	for i := range samples {
		// Each block in turn, or the small ones would never be drawn.
		part := parts[i%len(parts)]
		at, flip := random.IntN(len(part)), byte(1+random.IntN(255))
		part[at] ^= flip
		check(t, os.WriteFile(path, file, 0o600))
		part[at] ^= flip
		s.unverified(path, "is not verified", "-o", out)
	}
	if _, err := os.Stat(out); err == nil {
		t.Error("it wrote results")
	}
	t.Logf("all %d changes to an export of %d bytes in %d blocks failed", samples, len(file), len(parts)-1)
}

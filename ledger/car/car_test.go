package car

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ipfs/go-cid"
	gocar "github.com/ipld/go-car/v2"
	"github.com/ipld/go-ipld-prime"
	"github.com/ipld/go-ipld-prime/codec/dagcbor"
	cidlink "github.com/ipld/go-ipld-prime/linking/cid"
	"github.com/ipld/go-ipld-prime/traversal"

	"github.com/covey-mesh/covey/ledger/record"
)

var signer = record.NewSigner(record.Found(record.Secret{1}, record.Secret{2}))

func listOf(items ...[]byte) (l List) {
	contents := map[record.ID][]byte{}
	for _, data := range items {
		b := record.BlobOf(data)
		l.Items, contents[b.ID] = append(l.Items, b), data
	}
	l.Copy = func(w io.Writer, b record.Blob) error {
		_, err := w.Write(contents[b.ID])
		return err
	}
	return l
}

func written(t testing.TB, records, blobs List) []byte {
	var file bytes.Buffer
	if err := Write(&file, signer, record.ID{3}, records, blobs); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func scan(t testing.TB, file []byte) (records, blobs *Index, err error) {
	f, err := Open(bytes.NewReader(file))
	if err != nil {
		return nil, nil, err
	}
	return f.Scan(t.Context())
}

// awkward has items on each side of a piece's end, pieces that repeat, and more items than a page holds.
func awkward() (records, blobs [][]byte) {
	for i := range uint32(pageLinks + 2) {
		records = append(records, binary.BigEndian.AppendUint32(nil, i))
	}
	random := rand.NewChaCha8([32]byte{})
	for _, size := range []int{0, 1, 127 - linkSize, 128 - linkSize, pieceSize - 1, pieceSize, pieceSize + 1, 2 * pieceSize} {
		blobs = append(blobs, make([]byte, size))
		random.Read(blobs[len(blobs)-1])
	}
	return records, append(blobs, make([]byte, 3*pieceSize+5), records[0])
}

func TestItemsComeBackWhole(t *testing.T) {
	records, blobs := awkward()
	x, y, err := scan(t, written(t, listOf(records...), listOf(blobs...)))
	if err != nil {
		t.Fatal(err)
	}
	for index, items := range map[*Index][][]byte{x: records, y: blobs} {
		if !slices.Equal(index.Items, listOf(items...).Items) {
			t.Fatal("the items differ")
		}
		for i, b := range index.Items {
			if data, err := index.Read(b); err != nil || !bytes.Equal(data, items[i]) {
				t.Fatalf("item %d: %v", i, err)
			}
		}
	}
	var copied bytes.Buffer
	if err := y.Copy(&copied, y.Items[6]); err != nil || !bytes.Equal(copied.Bytes(), blobs[6]) {
		t.Fatal(err)
	}
}

// A tool that knows only CAR and DAG-CBOR must get from the root to every block, within the usual limit on size.
func TestOtherToolsCanWalkTheFile(t *testing.T) {
	records, blobs := awkward()
	var file bytes.Buffer
	if err := Write(&file, signer, record.Sum(records[0]), listOf(records...), listOf(blobs...)); err != nil {
		t.Fatal(err)
	}
	stats, err := must(gocar.NewReader(bytes.NewReader(file.Bytes()))).Inspect(true)
	if err != nil || stats.Version != 1 || !stats.RootsPresent || stats.MaxBlockLength > 1<<20 {
		t.Fatalf("%+v, %v", stats, err)
	}
	reader := must(gocar.NewBlockReader(&file))
	linked, found := map[cid.Cid]bool{reader.Roots[0]: true}, map[cid.Cid]bool{}
	for b, err := reader.Next(); err != io.EOF; b, err = reader.Next() {
		if err != nil || !linked[b.Cid()] {
			t.Fatalf("nothing before it leads to %v: %v", b, err)
		}
		if found[b.Cid()] = true; b.Cid().Type() != cid.DagCBOR {
			continue
		}
		node := must(ipld.Decode(b.RawData(), dagcbor.Decode))
		if !bytes.Equal(must(ipld.Encode(node, dagcbor.Encode)), b.RawData()) {
			t.Errorf("%s is not canonical DAG-CBOR", b.Cid())
		}
		for _, l := range must(traversal.SelectLinks(node)) {
			linked[l.(cidlink.Link).Cid] = true
		}
	}
	if len(found) != len(linked) {
		t.Errorf("%d blocks are linked, and %d are there", len(linked), len(found))
	}
}

func TestFileThatChangesAfterItsScanIsRefused(t *testing.T) {
	file := written(t, List{}, listOf([]byte("a blob")))
	_, blobs, err := scan(t, file)
	if err != nil {
		t.Fatal(err)
	}
	file[len(file)-1]++
	if _, err := blobs.Read(blobs.Items[0]); !errors.Is(err, ErrChanged) || !errors.Is(blobs.Copy(io.Discard, blobs.Items[0]), ErrChanged) {
		t.Error(err)
	}
}

// crafted is a file that a member has signed, with one page of records and any blocks after it.
func crafted(change func(*root), pageData []byte, pieces ...[]byte) []byte {
	r := root{Format: format, Mesh: signer.Mesh, Project: linkTo(cid.Raw, record.ID{}), Exporter: record.Marshal(&signer.Credential), Records: []link{nodeLink(pageData)}}
	change(&r)
	r.Signature = signer.SignExport(encode(r))
	var file bytes.Buffer
	must(begin(&file, nodeLink(encode(r)).cid()))
	put := func(l link, data []byte) {
		file.Write(slices.Concat(binary.AppendUvarint(nil, uint64(linkSize+len(data))), l[:], data))
	}
	put(nodeLink(encode(r)), encode(r))
	put(nodeLink(pageData), pageData)
	for _, piece := range pieces {
		put(raw(piece), piece)
	}
	return file.Bytes()
}

func raw(data []byte) link { return linkTo(cid.Raw, record.Sum(data)) }

func asIs(*root) {}

func TestSignedFileMustStillKeepToTheFormat(t *testing.T) {
	a, whole, over := []byte("a"), make([]byte, pieceSize), make([]byte, pieceSize+1)
	one := encode(page{{raw(a)}})
	sound := crafted(asIs, one, a)
	if _, _, err := scan(t, sound); err != nil {
		t.Fatal(err)
	}
	last := len(sound) - len(a) - linkSize - 1
	stranger := record.Found(record.Secret{9}, record.Secret{2})
	for _, c := range []struct {
		want string
		file []byte
	}{
		{"newer release", crafted(func(r *root) { r.Format++ }, one, a)},
		{"not a Covey export", crafted(func(r *root) { r.Records = slices.Repeat(r.Records, maxPages+1) }, one, a)},
		{"not a Covey export", slices.Concat(gocar.Pragma, sound)},
		{"not invited", crafted(func(r *root) { r.Exporter = record.Marshal(&stranger.Credential) }, one, a)},
		{"signature is false", crafted(func(r *root) {
			r.Exporter = record.Marshal(&record.Found(record.Secret{1}, record.Secret{7}).Credential)
		}, one, a)},
		{"no block starts there", slices.Concat(sound[:last], []byte{sound[last] | 0x80, 0}, sound[last+1:])}, // a longer varint
		{"no block starts there", slices.Concat(sound[:last], binary.AppendUvarint(nil, 1<<62))},
		{"no block starts there", crafted(asIs, encode(page{{raw(over)}}), over)},
		{"malformed", crafted(asIs, encode(page{}))},
		{"malformed", crafted(asIs, slices.Concat([]byte{0x98, 1}, one[1:]), a)},
		{"malformed", crafted(asIs, encode(page{make([]link, pageLinks), {{}}}))},
		{"no possible size", crafted(asIs, encode(page{{}}))},
		{"no possible size", crafted(asIs, encode(page{make([]link, pieces(record.MaxBytes)+1)}))},
		{"twice", crafted(asIs, encode(page{{raw(a)}, {raw(a)}}), a, a)},
		{"whole pieces", crafted(asIs, encode(page{{raw(a), raw(a)}}), a, a)},
		{"whole pieces", crafted(asIs, encode(page{{raw(whole), raw(nil)}}), whole, nil)},
	} {
		if _, _, err := scan(t, c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

// FuzzFile reads its input as a file, and as a page that a member has signed.
func FuzzFile(f *testing.F) {
	a, b := []byte("a"), []byte("bb")
	f.Add(written(f, listOf(a, b), listOf(b, nil)))
	f.Add(encode(page{{raw(a)}, {raw(b)}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, crafted(asIs, data, a, b)} {
			records, blobs, err := scan(t, file)
			if err != nil {
				continue
			}
			for _, x := range []*Index{records, blobs} {
				for _, item := range x.Items {
					if _, err := x.Read(item); err != nil {
						t.Fatal(err)
					}
				}
			}
		}
	})
}

package node

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/car"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// workbench holds every key of a mesh, and makes exports of whatever a test signs.
type workbench struct {
	testing.TB
	founder, ada, bo, cy, di *record.Signer
	manifest                 *record.Record
}

// twoSums has two blocks of one task, whose right outputs are 1 and 2.
const twoSums = "kernel='sum'\nblock_size=1\nparams.a=[1,2]\n"

func newWorkbench(t testing.TB, seed byte, file string) *workbench {
	w := &workbench{TB: t, founder: record.NewSigner(record.Found(record.Secret{seed}, record.Secret{seed, 1}))}
	w.ada, w.bo, w.cy, w.di = w.invite("Ada", record.Member), w.invite("Bo", record.Member), w.invite("Cy", record.Member), w.invite("Di", record.Member)
	m, err := project.Parse([]byte("name='sums'\n"+file), nil, project.Env{Kernels: Kernels()})
	if err != nil {
		t.Fatal(err)
	}
	w.manifest = w.founder.Sign(record.Body{Kind: record.Manifest, Data: m.Encode()})
	return w
}

func (w *workbench) invite(name string, role record.Role) *record.Signer {
	ticket, err := w.founder.Invite(record.Secret(record.Sum([]byte(name))), role, name)
	if err != nil {
		w.Fatal(err)
	}
	return record.NewSigner(ticket.Join(record.Secret(record.Sum([]byte(name + "'s node")))))
}

func sumOutputs(sums ...float64) (outs record.Outputs) {
	table := kernels.NewTable([]kernels.Field{{Name: "sum", Type: kernels.Float}}, len(sums))
	for block, sum := range sums {
		table.Columns[0].Floats[block] = sum
		outs = append(outs, record.Output{Block: uint64(block), Data: table.Encode(nil, block, block+1)})
	}
	return outs
}

func (w *workbench) seal(by *record.Signer, outs record.Outputs) *record.Record {
	return by.Sign(outs.Sealed(w.manifest.ID, record.Round{}, by.Credential.Node))
}

func (w *workbench) reveal(by *record.Signer, outs record.Outputs, seals ...*record.Record) *record.Record {
	b := outs.Revealed(record.Reveal, w.manifest.ID)
	for _, seal := range seals {
		b.Cites = append(b.Cites, seal.ID)
	}
	return by.Sign(b)
}

func (w *workbench) rule(by *record.Signer, outs record.Outputs) *record.Record {
	return by.Sign(outs.Revealed(record.Ruling, w.manifest.ID))
}

// agree is a seal by one voter, and the reveal of another.
func (w *workbench) agree(first, second *record.Signer, outs record.Outputs) []*record.Record {
	seal := w.seal(first, outs)
	return []*record.Record{seal, w.reveal(second, outs, seal)}
}

func (w *workbench) audit(by *record.Signer, reveal *record.Record) *record.Record {
	return by.Sign(record.Body{Kind: record.Audit, Project: w.manifest.ID, Data: reveal.ID[:], Computed: 1})
}

func (w *workbench) revoke(who *record.Signer, standing record.IDList) *record.Record {
	revoked := &record.Revoked{Invite: who.Credential.Chain.Path(), Standing: record.BlobOf(standing)}
	return w.founder.Sign(record.Body{Kind: record.Revocation, Project: record.Members, Revoked: revoked})
}

// round adds one task, and rules on it.
func (w *workbench) round(number uint32) []*record.Record {
	m, _ := project.DecodeManifest(w.manifest.Data)
	data := kernels.NewTable(m.InputFields(), 1).Pack(nil)
	ruling := sumOutputs(0).Revealed(record.Ruling, w.manifest.ID)
	ruling.Round = record.Round{Number: number, Basis: record.Sum(data), Tasks: 1}
	return []*record.Record{w.founder.Sign(record.Body{Kind: record.Tasks, Project: w.manifest.ID, Round: ruling.Round, Data: data}), w.founder.Sign(ruling)}
}

func listOf(items [][]byte) (l car.List) {
	contents := map[record.Blob][]byte{}
	for _, data := range items {
		b := record.BlobOf(data)
		l.Items, contents[b] = append(l.Items, b), data
	}
	l.Copy = func(w io.Writer, b record.Blob) error {
		_, err := w.Write(contents[b])
		return err
	}
	return l
}

// pack is a well-formed file, with a sound root that a member has signed.
func (w *workbench) pack(by *record.Signer, records, blobs [][]byte) []byte {
	var file bytes.Buffer
	if err := car.Write(&file, by, w.manifest.ID, listOf(records), listOf(blobs)); err != nil {
		w.Fatal(err)
	}
	return file.Bytes()
}

// export has the manifest, and then each record, list of records or blob.
func (w *workbench) export(parts ...any) []byte {
	records, blobs := [][]byte{w.manifest.Raw}, [][]byte(nil)
	for _, part := range parts {
		switch part := part.(type) {
		case *record.Record:
			records = append(records, part.Raw)
		case []*record.Record:
			for _, r := range part {
				records = append(records, r.Raw)
			}
		default:
			blobs = append(blobs, part.(record.IDList))
		}
	}
	return w.pack(w.ada, records, blobs)
}

func (w *workbench) passes(file []byte, want Expected) Report {
	w.Helper()
	v, err := Verify(w.Context(), bytes.NewReader(file), want)
	if err != nil {
		w.Fatal(err)
	}
	return v.Report
}

func (w *workbench) fails(file []byte, want Expected, words string) {
	w.Helper()
	if _, err := Verify(w.Context(), bytes.NewReader(file), want); err == nil || !strings.Contains(err.Error(), words) {
		w.Errorf("got %v, want an error with %q", err, words)
	}
}

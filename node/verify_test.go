package node

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

var rightSums, wrongSums = sumOutputs(1, 2), sumOutputs(1, 3)

func TestWellFormedForgeriesFail(t *testing.T) {
	w, other := newWorkbench(t, 1, twoSums), newWorkbench(t, 2, twoSums)
	honest := w.agree(w.ada, w.bo, rightSums)
	if r := w.passes(w.export(honest), Expected{}); r.Digest == "" || len(r.Voters) != 2 || r.ExportedBy.Name != "Ada" || r.PublishedBy.Name != "founder" {
		t.Fatalf("%+v", r)
	}
	altered := &record.Record{Raw: bytes.Replace(honest[1].Raw, rightSums[1].Data, wrongSums[1].Data, 1)}
	laptop := record.NewSigner((&record.Ticket{Mesh: w.ada.Mesh, Chain: w.ada.Credential.Chain, Secret: w.ada.VoterSecret}).Join(record.Secret{7}))
	elsewhere := w.founder.Sign(record.Body{Kind: record.Cancel, Project: record.ID{1}})
	lease := w.ada.Sign(record.Body{Kind: record.Lease, Project: w.manifest.ID})
	for name, c := range map[string]struct {
		file  []byte
		words string
	}{
		"wrong outputs under the old signature": {w.export(honest[0], altered), "signature is false"},
		"wrong outputs on an honest seal":       {w.export(honest[0], w.reveal(w.bo, wrongSums, honest[0])), "no quorum"},
		"a reveal alone":                        {w.export(w.reveal(w.bo, wrongSums)), "no quorum"},
		"two devices of one voter":              {w.export(w.agree(w.ada, laptop, wrongSums)), "no quorum"},
		"an open invite's vote":                 {w.export(w.agree(w.invite("All", record.Open), w.ada, wrongSums)), "may not say that"},
		"a ruling by a volunteer":               {w.export(w.rule(w.ada, wrongSums)), "may not say that"},
		"outputs that do not decode":            {w.export(w.agree(w.ada, w.bo, record.Outputs{{Data: []byte{0}}})), "not results of the project"},
		"another mesh's voters":                 {w.export(w.agree(other.ada, other.bo, wrongSums)), "not invited"},
		"another mesh's root":                   {w.pack(other.founder, [][]byte{w.manifest.Raw, honest[0].Raw, honest[1].Raw}, nil), "not invited"},
		"no seal":                               {w.export(honest[1]), "rests on another"},
		"a seal after its reveal":               {w.export(honest[1], honest[0]), "rests on another"},
		"no reveal":                             {w.export(honest[0]), "0 of 2 blocks"},
		"no manifest":                           {w.pack(w.ada, nil, nil), "lacks its project's manifest"},
		"a record twice":                        {w.export(honest, honest[0]), "twice"},
		"another project's record":              {w.export(honest, elsewhere), "no proof of its project"},
		"a lease":                               {w.export(honest, lease), "no proof of its project"},
		"a file that nothing names":             {w.export(honest, record.IDList("cargo")), "no part of its project"},
		"an added round left out":               {w.export(honest, w.round(2)), "added in round 1"},
	} {
		t.Run(name, func(t *testing.T) { (&workbench{TB: t}).fails(c.file, Expected{}, c.words) })
	}
	if r := w.passes(w.export(honest, w.round(2)), Expected{Partial: true}); r.State == project.Complete || r.Digest != "" {
		t.Errorf("%+v", r)
	}
}

// Anyone can found a mesh, so only a name from elsewhere tells its project from the real one.
func TestCopycatMeshFailsWhatIsExpected(t *testing.T) {
	w, copycat := newWorkbench(t, 1, twoSums), newWorkbench(t, 2, twoSums)
	file, copied := w.export(w.agree(w.ada, w.bo, rightSums)), copycat.export(copycat.agree(copycat.ada, copycat.bo, wrongSums))
	r := w.passes(file, Expected{})
	w.passes(copied, Expected{})
	for words, want := range map[string]Expected{"its mesh is": {Mesh: r.Mesh}, "its project is": {Project: r.ID}, "its digest is": {Digest: r.Digest}} {
		w.passes(file, want)
		w.fails(copied, want, words)
	}
	w.fails(w.export(), Expected{Digest: r.Digest, Partial: true}, "no digest")
}

func TestOmittedRuling(t *testing.T) {
	w := newWorkbench(t, 1, twoSums)
	honest, lies := w.agree(w.ada, w.bo, rightSums), w.agree(w.cy, w.di, wrongSums)
	r := w.passes(w.export(lies, honest, w.rule(w.founder, rightSums[1:])), Expected{})
	if r.Ruled != 1 || r.Digest != w.passes(w.export(honest), Expected{}).Digest {
		t.Errorf("%+v", r)
	}
	w.fails(w.export(lies, honest), Expected{}, "1 of 2 blocks")
	// A member that also leaves out the honest reveal shows what a node once held.
	w.passes(w.export(lies), Expected{Project: r.ID})
	w.fails(w.export(lies), Expected{Digest: r.Digest}, "its digest is")
}

func TestOmittedAudit(t *testing.T) {
	w := newWorkbench(t, 1, twoSums+"verify.quorum=1\nverify.audit=0.5")
	lie, truth, ruling := w.reveal(w.cy, wrongSums), w.reveal(w.ada, rightSums), w.rule(w.founder, rightSums[1:])
	r := w.passes(w.export(lie, ruling, truth, w.audit(w.founder, truth)), Expected{})
	excluded := slices.IndexFunc(r.Voters, func(v Voter) bool { return v.Excluded > 0 })
	if r.SingleVote != 1 || r.Ruled != 1 || r.Audits.Excluded != 1 || excluded < 0 || r.Voters[excluded].Name != "Cy" {
		t.Errorf("%+v", r)
	}
	w.fails(w.export(lie, ruling, truth), Expected{}, "--partial")
	w.fails(w.export(lie), Expected{}, "2 of those yet to pass the publisher's audits: --partial")
	w.fails(w.export(lie, w.audit(w.founder, truth)), Expected{}, "--partial")
	w.fails(w.export(lie, w.audit(w.cy, lie)), Expected{}, "may not say that")
}

func TestEachDeviceOfACrowdHasItsVotesCounted(t *testing.T) {
	w := newWorkbench(t, 1, twoSums+"verify.crowd=true")
	first := w.invite("All", record.Open)
	second := record.NewSigner((&record.Ticket{Mesh: first.Mesh, Chain: first.Credential.Chain, Secret: first.VoterSecret}).Join(record.Secret{7}))
	votes := w.agree(first, second, rightSums)
	if v := w.passes(w.export(votes, w.audit(w.founder, votes[1])), Expected{}).Voters; len(v) != 1 || v[0].Devices != 2 || v[0].Votes != 4 {
		t.Errorf("%+v", v)
	}
}

func TestRevocationsCountAsOnANode(t *testing.T) {
	w := newWorkbench(t, 1, twoSums)
	votes := w.agree(w.ada, w.bo, rightSums)
	standing := record.ListIDs([]record.ID{votes[1].ID})
	r := w.passes(w.export(w.revoke(w.bo, standing), votes, standing), Expected{})
	revoked := slices.IndexFunc(r.Voters, func(v Voter) bool { return v.Revoked })
	if r.Revocations != 1 || revoked < 0 || r.Voters[revoked].Name != "Bo" {
		t.Errorf("%+v", r)
	}
	w.fails(w.export(w.revoke(w.bo, standing), votes), Expected{Partial: true}, "lacks the file")
	w.fails(w.export(w.revoke(w.ada, nil), votes), Expected{}, "0 of 2 blocks")
	w.fails(w.export(votes, w.revoke(w.ada, nil)), Expected{}, "0 of 2 blocks")

	long := make(record.IDList, 1<<20)
	var many []*record.Record
	for i := range maxStanding/len(long) + 1 {
		revoked := &record.Revoked{Invite: record.Path{{byte(i), byte(i >> 8)}}, Standing: record.BlobOf(long)}
		many = append(many, w.founder.Sign(record.Body{Kind: record.Revocation, Project: record.Members, Revoked: revoked}))
	}
	var named blobSet
	if i := slices.IndexFunc(many, func(r *record.Record) bool { return named.addNamed(r, nil) != nil }); i != len(many)-1 {
		t.Errorf("the limit on lists came at revocation %d", i)
	}
}

func TestRecomputeDrawsEveryBlockAlike(t *testing.T) {
	const blocks, drawn, draws = 20, 5, 4000
	w := newWorkbench(t, 1, "kernel='sum'\nblock_size=1\nparams.a={from=0,to=19}")
	sums := make([]float64, blocks)
	for i := range sums {
		sums[i] = float64(i)
	}
	sums[13]++
	outs := sumOutputs(sums...)
	v, err := Verify(t.Context(), bytes.NewReader(w.export(w.agree(w.ada, w.bo, outs[3:]), w.rule(w.founder, outs[:3]))), Expected{})
	if err != nil {
		t.Fatal(err)
	}
	times := make([]int, blocks)
	for range draws {
		for d := range v.reading.sample(drawn, blocks, 2) {
			for _, o := range d.outputs {
				times[o.Block]++
			}
		}
	}
	// That is over seven standard deviations.
	if mean := draws * drawn / blocks; slices.Min(times) < mean-200 || slices.Max(times) > mean+200 {
		t.Errorf("the blocks were drawn %v times", times)
	}
	err = v.Recompute(t.Context(), RecomputeConfig{Runner: []string{os.Args[0], "honest"}, Cores: 2, Progress: func(uint64) {}}, blocks)
	if err == nil || !strings.Contains(err.Error(), "block of task 13 differ") {
		t.Error(err)
	}
}

// FuzzVerify has a member sign and export any record, beside a project that is complete.
func FuzzVerify(f *testing.F) {
	w := newWorkbench(f, 1, twoSums+"verify.audit=0.5")
	honest := w.agree(w.ada, w.bo, rightSums)
	passed := w.audit(w.founder, honest[1])
	digest := w.passes(w.export(honest, passed), Expected{}).Digest
	for _, r := range slices.Concat(w.agree(w.di, w.cy, wrongSums), w.round(1), honest, []*record.Record{passed, w.rule(w.cy, wrongSums), w.revoke(w.ada, nil)}) {
		r.Author = record.Credential{}
		f.Add(record.Marshal(&r.Body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var b record.Body
		if record.Unmarshal(body, &b) != nil {
			return
		}
		v, err := Verify(t.Context(), bytes.NewReader(w.export(honest, passed, w.cy.Sign(b))), Expected{})
		if err == nil && v.Report.Digest != digest {
			t.Fatal("one voter changed the results")
		}
	})
}

// A slow kernel's blocks each have records of their own, so signatures are most of the work.
func BenchmarkVerifySmallRecords(b *testing.B) {
	const blocks = 50_000
	w := newWorkbench(b, 1, "kernel='sum'\nblock_size=1\nparams.a={from=1,to=50000}")
	var votes []*record.Record
	for i := range uint64(blocks) {
		// Fifty voters' places in the work leave it in pieces.
		votes = append(votes, w.agree(w.ada, w.bo, record.Outputs{{Block: i%50*1000 + i/50, Data: rightSums[0].Data}})...)
	}
	file := w.export(votes)
	for b.Loop() {
		w.passes(file, Expected{})
	}
	b.ReportMetric(float64(2*blocks*b.N)/b.Elapsed().Seconds(), "records/s")
}

package node

import (
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

func TestDigestFollowsASearchThatARulingHasRedirected(t *testing.T) {
	n := start(t, "honest")
	o, err := n.Publish(t.Context(), Submission{File: []byte("kernel='sum'\nblock_size=40\nverify.quorum=1\n[search]\nminimize='sum'\nrounds=2\nparams.a={from=0.0,to=1.0}")})
	if err != nil {
		t.Fatal(err)
	}
	id, _ := record.ParseID(o.ID)
	settle := func(kind record.Kind, number int, value float64) project.Status {
		var round workpool.Round
		n.query(t.Context(), func() { round = n.pool.Rounds(id)[number] })
		table := kernels.NewTable(round.Manifest.Outputs, int(round.Tasks))
		table.Columns[0].Floats[0] = value
		body := record.Outputs{{Data: table.Encode(nil, 0, table.Rows)}}.Revealed(kind, id)
		body.Round = round.Round
		if _, err := (handler{n}).Receive(t.Context(), []*record.Record{n.sign(body)}); err != nil {
			t.Fatal(err)
		}
		return n.until(t, id, func(project.Status) bool { return true })
	}
	settle(record.Reveal, 1, 1)
	before := settle(record.Ruling, 2, 1)
	settle(record.Ruling, 1, 2)
	if after := settle(record.Reveal, 2, 1); before.Digest == "" || after.Digest == "" || after.Digest == before.Digest {
		t.Errorf("the digest was %q, and is %q", before.Digest, after.Digest)
	}
}

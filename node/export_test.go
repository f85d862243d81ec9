package node

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/node/internal/testmesh"
)

func TestExportPutsASealThatCameAgainBeforeItsReveal(t *testing.T) {
	n := start(t, "honest")
	o, err := n.Publish(t.Context(), Submission{File: []byte(twoSums)})
	testmesh.Check(t, err)
	id, _ := record.ParseID(o.ID)
	w := &workbench{TB: t, founder: record.NewSigner(n.self.Identity), manifest: &record.Record{ID: id}}
	_, err = handler{n}.Receive(t.Context(), w.agree(w.invite("Ada", record.Member), w.invite("Bo", record.Member), rightSums))
	testmesh.Check(t, err)
	x, err := n.Export(t.Context(), o.ID, false)
	testmesh.Check(t, err)

	var file bytes.Buffer
	slices.Reverse(x.records[1:])
	testmesh.Check(t, x.Write(t.Context(), &file))
	w.passes(file.Bytes(), Expected{Project: o.ID})

	x.records = x.records[:2]
	if err := x.Write(t.Context(), &file); err == nil || !strings.Contains(err.Error(), "another node") {
		t.Error(err)
	}
}

package results

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ipfs/go-cid"
	"github.com/multiformats/go-multihash"

	"github.com/covey-mesh/covey/kernels"
)

func digestOf(t *testing.T, outputs *kernels.Table, chunk int) string {
	d := NewDigest(manifest(t, "", outputs.Fields()))
	for from := 0; from < outputs.Rows; from += chunk {
		d.Add(outputs.Slice(from, min(from+chunk, outputs.Rows)))
		if from == 0 {
			d.Sum()
		}
	}
	return d.Sum()
}

func TestDigestFollowsItsDefinition(t *testing.T) {
	outputs := kernels.NewTable(mixed[1:2], 2)
	outputs.Columns[0].Ints[0] = 7
	outputs.Fail(1, "no")
	const hashed = "\x03\x00" + "\x01n\x03int\x00" + "\x02\x01" + "\x01\x02no" + "\x07\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00"
	want, err := cid.V1Builder{Codec: cid.Raw, MhType: multihash.SHA2_256}.Sum([]byte(hashed))
	if got := digestOf(t, outputs, 1); err != nil || got != want.String() {
		t.Errorf("got %s, want %s (%v)", got, want, err)
	}
}

func TestDigestDependsOnOutputsAlone(t *testing.T) {
	fresh := func() *kernels.Table { return randomOutputs(rand.New(rand.NewPCG(5, 6)), 10_000) }
	want := digestOf(t, fresh(), 10_000)
	for _, chunk := range []int{1, 7, 1000, digestGroup, digestGroup + 1} {
		if got := digestOf(t, fresh(), chunk); got != want {
			t.Errorf("chunks of %d give %s, want %s", chunk, got, want)
		}
	}
	for name, change := range map[string]func(*kernels.Table){
		"a bit":    func(o *kernels.Table) { o.Columns[0].Floats[1] = math.Nextafter(o.Columns[0].Floats[1], 2) },
		"an error": func(o *kernels.Table) { o.Fail(9999, "other") },
		"a name":   func(o *kernels.Table) { o.Columns[1].Name = "m" },
		"a row":    func(o *kernels.Table) { *o = *o.Slice(0, 9999) },
	} {
		changed := fresh()
		if change(changed); digestOf(t, changed, 1000) == want {
			t.Errorf("changing %s keeps the digest", name)
		}
	}
}

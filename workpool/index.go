package workpool

import "github.com/covey-mesh/covey/ledger/record"

// filed is a stored record, and the blocks that it is wanted for.
type filed struct {
	id     record.ID
	voter  record.Key
	blocks record.Ranges
}

// index finds records by block, through buckets of consecutive blocks.
type index struct {
	all     []*filed
	buckets map[uint64][]*filed
}

const bucketSize = 4096

func bucketsOf(blocks record.Ranges) (buckets record.Ranges) {
	for _, r := range blocks {
		buckets = buckets.Append(r.From/bucketSize, (r.To-1)/bucketSize+1)
	}
	return buckets
}

func (x *index) add(h record.Header, blocks record.Ranges) {
	if len(blocks) == 0 {
		return
	}
	if x.buckets == nil {
		x.buckets = map[uint64][]*filed{}
	}
	f := &filed{h.ID, h.Voter, blocks}
	x.all = append(x.all, f)
	for b := range bucketsOf(blocks).All() {
		x.buckets[b] = append(x.buckets[b], f)
	}
}

// find returns the records that have any of the blocks, each with just those.
func (x *index) find(blocks record.Ranges) (found []filed) {
	seen := map[*filed]bool{}
	for b := range bucketsOf(blocks).All() {
		for _, f := range x.buckets[b] {
			if shared := f.blocks.Intersect(blocks); len(shared) > 0 && !seen[f] {
				seen[f] = true
				found = append(found, filed{f.id, f.voter, shared})
			}
		}
	}
	return found
}

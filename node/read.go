package node

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"

	lru "github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
	"github.com/covey-mesh/covey/workpool/project/reuse"
)

// chunkRows is how many of a built-in's results are gathered before they are passed on.
const chunkRows = 16384

// reading is where a project's verified outputs lay at one moment.
type reading struct {
	meshShelf
	ctx     context.Context
	rounds  []workpool.Round
	sources []workpool.Source
}

func (n *Node) snapshot(ctx context.Context, id record.ID) (*Results, error) {
	var p *workpool.Project
	var answer []uint64
	r := reading{meshShelf: meshShelf{n, id}, ctx: ctx}
	err := n.query(ctx, func() {
		p, answer, r.rounds, r.sources = n.describe(id), n.pool.Answer(id), n.pool.Rounds(id), n.pool.Sources(id)
	})
	if err != nil {
		return nil, err
	}
	if p == nil {
		return nil, refuse(NotFound, "project %s has been removed", id)
	}
	var later []project.Round
	for _, round := range r.rounds[1:] {
		later = append(later, n.round(id, round))
	}
	set := results.Set{Map: project.NewMap(p.Manifest, r.read, later...), Chunks: reuse.Open(p.Manifest, r.read).Merge(r.chunks)}
	if p.Manifest.Reuse == nil {
		set.From = r.from
	}
	return &Results{p.Status, set, answer, p.Basis}, nil
}

// stored returns a record that the pool has named.
func (n *Node) stored(project, id record.ID) (*record.Record, error) {
	r, err := n.ledger.Record(project, id)
	if r == nil && err == nil {
		err = fmt.Errorf("project %s was removed while it was being read", project)
	}
	return r, err
}

// firsts returns where each round begins in the work of all rounds.
func (r reading) firsts() []uint64 {
	firsts := []uint64{0}
	for i, round := range r.rounds {
		firsts = append(firsts, firsts[i]+round.Manifest.Work())
	}
	return firsts
}

// from is chunks without the sources that end before some point in the work.
func (r reading) from(work uint64) iter.Seq2[results.Chunk, error] {
	firsts := r.firsts()
	r.sources = r.sources[sort.Search(len(r.sources), func(i int) bool {
		s := r.sources[i]
		_, end := r.rounds[s.Round].Manifest.BlockTasks(s.To - 1)
		return firsts[s.Round]+end > work
	}):]
	return r.chunks
}

// chunks yields the outputs, numbered by the work of all rounds.
func (r reading) chunks(yield func(results.Chunk, error) bool) {
	defer r.rest.Reset(restAfter)
	firsts := r.firsts()
	// A record's blocks can lie in several places, usually near each other.
	recent, _ := lru.NewLRU[record.ID, record.Outputs](16, nil)
	var chunk results.Chunk
	for _, source := range r.sources {
		outputs, err := r.outputs(source.Record, recent)
		m := r.rounds[source.Round].Manifest
		for _, o := range outputs.Within(source.Range) {
			first, _ := m.BlockTasks(o.Block)
			first += firsts[source.Round]
			if t := chunk.Outputs; t == nil || m.Program != nil || t.Rows >= chunkRows || chunk.First+uint64(t.Rows) != first {
				if t != nil && !yield(chunk, nil) {
					return
				}
				chunk = results.Chunk{First: first, Outputs: kernels.NewTable(m.Outputs, 0)}
			}
			if m.Program == nil {
				err = m.DecodeBlock(chunk.Outputs, o.Block, o.Data)
			} else if chunk.Outputs, err = m.UnpackBlock(o.Block, o.Data, r.read); err == nil {
				chunk.Logs = readLogs(o.Log, chunk.Outputs)
			}
			if err != nil {
				break
			}
		}
		if err != nil {
			yield(results.Chunk{}, err)
			return
		}
	}
	if chunk.Outputs != nil {
		yield(chunk, nil)
	}
}

func (r reading) outputs(id record.ID, recent *lru.LRU[record.ID, record.Outputs]) (record.Outputs, error) {
	if outputs, ok := recent.Get(id); ok || r.ctx.Err() != nil {
		return outputs, r.ctx.Err()
	}
	reveal, err := r.stored(r.project, id)
	if err != nil {
		return nil, err
	}
	outputs := reveal.Outputs()
	recent.Add(id, outputs)
	return outputs, nil
}

// readLogs keeps what is sound of a block's logs. Only their author's word is behind them.
func readLogs(data []byte, outputs *kernels.Table) (logs []kernels.Log) {
	if len(data) == 0 || record.Unmarshal(data, &logs) != nil {
		return nil
	}
	return slices.DeleteFunc(logs[:min(len(logs), kernels.MaxLogs)], func(l kernels.Log) bool {
		return l.Row < 0 || l.Row >= outputs.Rows || outputs.Error(l.Row) == "" || len(l.Text) > kernels.MaxLog
	})
}

package node

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
	"github.com/covey-mesh/covey/workpool/project/reuse"
)

// chunkRows is how many of a built-in's results are gathered before they are passed on.
const chunkRows = 16384

// keep is where one project's records and blobs are read from: a node, or an export.
type keep interface {
	read(record.Blob) ([]byte, error)
	// record returns one that the pool has named.
	record(record.ID) (*record.Record, error)
}

func (s meshShelf) record(id record.ID) (*record.Record, error) { return s.stored(s.project, id) }

// reading is where a project's verified outputs lay at one moment.
type reading struct {
	keep
	ctx     context.Context
	project *workpool.Project
	answer  []uint64
	rounds  []workpool.Round
	sources []workpool.Source
	added   *addedTasks
	// ended, if set, is called after each pass over the outputs.
	ended func()
}

// addedTasks has the tasks of recently used added rounds.
type addedTasks = lru.Cache[record.ID, *kernels.Table]

func newReading(ctx context.Context, pool *workpool.Pool, p *workpool.Project, k keep, added *addedTasks) reading {
	return reading{keep: k, ctx: ctx, project: p, answer: pool.Answer(p.ID), rounds: pool.Rounds(p.ID), sources: pool.Sources(p.ID), added: added}
}

func (n *Node) snapshot(ctx context.Context, id record.ID) (*Results, error) {
	var r reading
	err := n.query(ctx, func() {
		if p := n.describe(id); p != nil {
			r = newReading(ctx, n.pool, p, meshShelf{n, id}, n.added)
		}
	})
	if err != nil {
		return nil, err
	}
	if r.project == nil {
		return nil, refuse(NotFound, "project %s has been removed", id)
	}
	r.ended = func() { n.rest.Reset(restAfter) }
	return r.results(), nil
}

func (r reading) results() *Results {
	m := r.project.Manifest
	var later []project.Round
	for _, round := range r.rounds[1:] {
		later = append(later, inputsOf(round, r.keep, r.added))
	}
	set := results.Set{Map: project.NewMap(m, r.read, later...), Chunks: reuse.Open(m, r.read).Merge(r.chunks)}
	if m.Reuse == nil {
		set.From = r.from
	}
	return &Results{Status: r.project.Status, Set: set, Answer: r.answer, basis: r.project.Basis}
}

// inputsOf gives a later round's inputs, which are read from its record if the publisher added them.
func inputsOf(r workpool.Round, k keep, recent *addedTasks) project.Round {
	if r.Inputs != nil {
		return listed(r.Inputs)
	}
	return project.Round{Tasks: uint64(r.Tasks), Inputs: func() (*kernels.Table, error) {
		if tasks, ok := recent.Get(r.Added); ok {
			return tasks, nil
		}
		added, err := k.record(r.Added)
		if err != nil {
			return nil, err
		}
		tasks, err := kernels.Unpack(added.Data)
		if err == nil {
			recent.Add(r.Added, tasks)
		}
		return tasks, err
	}}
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
	if r.ended != nil {
		defer r.ended()
	}
	firsts := r.firsts()
	recent := newRecentOutputs()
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

// recentOutputs is worth keeping since a record's blocks can lie in several places, usually near each other.
type recentOutputs = lru.Cache[record.ID, record.Outputs]

func newRecentOutputs() *recentOutputs {
	recent, _ := lru.New[record.ID, record.Outputs](16)
	return recent
}

func (r reading) outputs(id record.ID, recent *recentOutputs) (record.Outputs, error) {
	if outputs, ok := recent.Get(id); ok || r.ctx.Err() != nil {
		return outputs, r.ctx.Err()
	}
	reveal, err := r.record(id)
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

// Package sim runs real pools in virtual time, over a network that misbehaves,
// and checks Covey's promises. A seed replays a run exactly.
package sim

import (
	"container/heap"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

// Conduct is how a device behaves.
type Conduct int

const (
	Honest Conduct = iota
	// Liar votes for wrong outputs: the same ones as every other liar.
	Liar
	// Forger lies, and also copies others' seals and reveals without a quorum.
	Forger
	// Hoarder leases every block and computes none.
	Hoarder
)

// Device is one simulated node.
type Device struct {
	// Voter numbers its invite. The first device is the founder and the
	// publisher, and is voter 0.
	Voter   int
	Cores   int
	Conduct Conduct
	// Slowdown multiplies the time of a block, and Drift the rate of the
	// device's clock. Zero means 1.
	Slowdown, Drift float64
	// Outages must be in order, and apart.
	Outages []Outage
}

// Outage is a time when a device is off. One that never ends has no For.
type Outage struct {
	At, For time.Duration
	// Silent outages leave the device's connections open, as when it freezes.
	Silent bool
}

// Network is how records travel by gossip. Catch-up always works.
type Network struct {
	// Each delivery takes Latency and up to Jitter more, which reorders them.
	Latency, Jitter time.Duration
	// Loss and Repeat are the chances that one is dropped, or made twice.
	Loss, Repeat float64
	// Odd and even devices cannot talk from SplitAt, for SplitFor.
	SplitAt, SplitFor time.Duration
}

// Scenario is one project on one mesh.
type Scenario struct {
	Seed      uint64
	Blocks    uint64
	BlockTime time.Duration
	Quorum    int
	// Rounds, unless 0, makes the project a search of that many rounds, with Blocks in each.
	Rounds  int
	Devices []Device
	Network Network
}

// Result is how a run went.
type Result struct {
	// Elapsed is the time until an honest device first had every block verified.
	Elapsed time.Duration
	// Computations counts blocks computed, and Leases the leases sent.
	Computations, Leases int
	// Status is the same on all honest devices that are still on.
	Status project.Status
}

// limit ends a run that has stalled.
const limit = 4 * time.Hour

type world struct {
	Scenario
	Result
	rng      *rand.Rand
	now      time.Duration
	events   events
	serial   int
	devices  []*device
	manifest *project.Manifest
	project  record.ID
	broken   error // the first broken promise
}

// Run plays a scenario until nothing more changes. An error names the promise that broke.
func Run(s Scenario) (Result, error) {
	w := &world{Scenario: s, rng: rand.New(rand.NewPCG(s.Seed, 1))}
	file := fmt.Sprintf("kernel = \"sim\"\nblock_size = 1\nparams.i = { from = 1, to = %d }\nverify.quorum = %d", s.Blocks, s.Quorum)
	if s.Rounds > 0 {
		file = fmt.Sprintf("kernel = \"sim\"\nblock_size = 1\nverify.quorum = %d\n[search]\nminimize = \"value\"\npopulation = %d\nrounds = %d\n"+
			"params.x = { from = 0.5, to = 1 }", s.Quorum, s.Blocks, s.Rounds)
	}
	var err error
	if w.manifest, err = project.Parse([]byte(file), nil, project.Env{Kernels: []*kernels.Kernel{kernel}}); err != nil {
		return Result{}, err
	}
	if err := w.start(); err != nil {
		return Result{}, err
	}
	for w.broken == nil && w.now < limit && !w.settled() {
		end := w.now + time.Second
		for len(w.events) > 0 && w.events[0].at <= end && w.broken == nil {
			e := heap.Pop(&w.events).(event)
			w.now = e.at
			e.do()
		}
		w.now = end
	}
	w.checkEnd()
	if w.broken != nil {
		return w.Result, fmt.Errorf("seed %d, at %v: %w", s.Seed, w.now, w.broken)
	}
	return w.Result, nil
}

// start invites the devices, switches them on, and publishes.
func (w *world) start() error {
	founder := record.Found(w.secret(), w.secret())
	tickets := map[int]*record.Ticket{0: {Mesh: founder.Mesh, Secret: founder.VoterSecret}}
	for i, spec := range w.Devices {
		if tickets[spec.Voter] == nil {
			t, err := founder.Invite(w.secret(), record.Member, "")
			if err != nil {
				return err
			}
			tickets[spec.Voter] = t
		}
		w.devices = append(w.devices, newDevice(w, i, spec, tickets[spec.Voter].Join(w.secret())))
	}
	for _, d := range w.devices {
		d.boot()
	}
	publisher := w.devices[0]
	manifest := record.NewSigner(publisher.identity).Sign(record.Body{Kind: record.Manifest, Data: w.manifest.Encode()})
	if err := publisher.pool.Publish(manifest); err != nil {
		return err
	}
	w.project = manifest.ID
	publisher.step()
	// Publishing returns once a second node holds the project.
	for _, d := range w.devices[1:] {
		if d.Conduct == Honest && d.stays() {
			d.receive(manifest, publisher)
			break
		}
	}
	return nil
}

func (w *world) secret() (s record.Secret) {
	binary.LittleEndian.PutUint64(s[:], w.rng.Uint64())
	return s
}

// kernel is never run: output stands in for it.
var kernel = &kernels.Kernel{Name: "sim", AnyNumbers: true, Outputs: []kernels.Field{{Name: "value", Type: kernels.Int}}, TaskBytes: 32}

// output is a block's result. Some tasks fail, and a lie differs on which.
func output(block uint64, lie bool) []byte {
	if lie {
		block++
	}
	t := kernels.NewTable(kernel.Outputs, 1)
	t.Columns[0].Ints[0] = int64(block)
	if block%5 == 0 {
		t.Fail(0, "a multiple of five")
	}
	return t.Encode(nil, 0, 1)
}

// outputs differ from round to round, as their inputs do.
func outputs(round record.Round, blocks record.Ranges, lie bool) (outs record.Outputs) {
	for b := range blocks.All() {
		outs = append(outs, record.Output{Block: b, Data: output(b+uint64(binary.BigEndian.Uint32(round.Basis[:])), lie)})
	}
	return outs
}

func (w *world) after(d time.Duration, do func()) {
	w.serial++
	heap.Push(&w.events, event{w.now + d, w.serial, do})
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rng.Int64N(int64(d) + 1)) }

type event struct {
	at     workpool.Time
	serial int
	do     func()
}

type events []event

func (q events) Len() int      { return len(q) }
func (q events) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *events) Push(e any)   { *q = append(*q, e.(event)) }

func (q events) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].serial < q[j].serial
}

func (q *events) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

// Package sim runs real pools in virtual time, over a network that misbehaves,
// and checks Covey's promises. A seed replays a run exactly.
package sim

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

// Result is how a run went.
type Result struct {
	// Elapsed is the time until an honest device first had the project complete.
	Elapsed time.Duration
	// Computations counts blocks computed, and Leases the leases sent.
	Computations, Leases int
	// Status is the same on all honest devices that are still on.
	Status project.Status
	// Wrong counts the blocks that have passed audits with a wrong result.
	Wrong uint64
	// Faults has those that took effect.
	Faults map[Fault]bool
}

// limit ends a run that has stalled.
const limit = 4 * time.Hour

type world struct {
	Scenario
	Result
	clock
	rng      *rand.Rand
	tickets  map[int]*record.Ticket
	devices  []*device
	projects []record.ID
	// observer is a member that only reads.
	observer *record.Identity
	// planned counts the scenario's events that are still to come.
	planned int
	broken  error // the first broken promise

	// liars is the voters with a device that ever lies.
	liars   map[record.Key]bool
	outputs map[uint64]output
	ballots map[record.ID][]ballot
}

// Run plays a scenario until nothing more changes. An error names the promise that broke.
func Run(s Scenario) (r Result, err error) {
	w := &world{Scenario: s, rng: rand.New(rand.NewPCG(s.Seed, 1)), outputs: map[uint64]output{}, ballots: map[record.ID][]ballot{}}
	w.Faults = map[Fault]bool{}
	defer func() {
		if p := recover(); p != nil {
			w.fail("%v\n%s", p, debug.Stack())
		}
		if r = w.Result; w.broken != nil {
			err = fmt.Errorf("seed %d: %w", s.Seed, w.broken)
		}
	}()
	w.start()
	for w.broken == nil && w.now < limit && !w.settled() {
		w.pass(time.Second)
		w.spotCheck()
	}
	if w.broken == nil {
		w.checkEnd()
	}
	return
}

// start invites the devices, switches them on, and publishes.
func (w *world) start() {
	secret := w.secret()
	w.tickets = map[int]*record.Ticket{founder: {Mesh: secret.Key(), Secret: secret}}
	w.observer = w.ticket(-1).Join(w.secret())
	for _, spec := range w.Devices {
		if spec.Copy {
			w.devices = append(w.devices, newDevice(w, spec, w.devices[spec.Of].identity))
		} else {
			w.devices = append(w.devices, newDevice(w, spec, w.ticket(spec.Voter).Join(w.secret())))
		}
	}
	w.liars = w.voters(Conduct.lies)
	for _, d := range w.devices {
		d.doomed = slices.ContainsFunc(w.Revocations, func(v Revocation) bool { return w.target(v).Covers(d.path()) })
		d.schedule()
	}
	for _, p := range w.Network.Partitions {
		w.plan(p.At, func() {
			w.note(partition, true)
			w.after(w.upTo(deadConnection), w.rewire)
		})
		w.plan(p.At+p.For, w.rewire)
	}
	for _, v := range w.Revocations {
		w.plan(v.At, func() { w.revoke(v) })
	}
	for _, at := range w.Additions {
		w.plan(at, w.addRound)
	}
	w.publish("main", w.Blocks, w.Rounds)
	if w.SideBlocks > 0 {
		w.publish("side", w.SideBlocks, 0)
	}
}

// plan adds an event that the run must not end without.
func (w *world) plan(wait time.Duration, do func()) {
	w.planned++
	w.after(wait, func() {
		w.planned--
		do()
	})
}

func (w *world) ticket(voter int) *record.Ticket {
	if w.tickets[voter] == nil {
		v := w.Invites[voter]
		by := w.ticket(v.By)
		steward := record.Identity{Mesh: by.Mesh, Credential: record.Credential{Chain: by.Chain}, VoterSecret: by.Secret}
		w.tickets[voter] = must(steward.Invite(w.secret(), cmp.Or(v.Role, record.Member), ""))
	}
	return w.tickets[voter]
}

func (w *world) publish(name string, blocks uint64, rounds int) {
	publisher := w.devices[0]
	manifest := record.NewSigner(publisher.identity).Sign(record.Body{Kind: record.Manifest, Data: must(w.manifest(name, blocks, rounds)).Encode()})
	w.projects = append(w.projects, manifest.ID)
	publisher.now(func() { w.check(publisher.pool.Publish(manifest)) })
	// Publishing returns once a second node holds the project.
	keeps := func(d *device) bool { return d != publisher && d.witness() && d.stays() }
	if i := slices.IndexFunc(w.devices, keeps); i >= 0 {
		w.devices[i].now(func() { w.devices[i].receive(manifest, publisher) })
	}
}

func (w *world) addRound() {
	able := slices.DeleteFunc(slices.Clone(w.devices), func(d *device) bool { return d.identity != w.devices[0].identity || !d.awake() })
	if len(able) == 0 {
		return
	}
	d, tasks := able[w.rng.IntN(len(able))], kernels.NewTable([]kernels.Field{{Name: "i", Type: kernels.Int}}, 1+w.rng.IntN(12))
	tasks.Columns[0].Ints[0] = int64(w.now)
	d.now(func() {
		_, err := d.pool.Add(w.projects[0], tasks)
		w.mark(addedRound, err == nil)
	})
}

func (w *world) secret() (s record.Secret) {
	binary.LittleEndian.PutUint64(s[:], w.rng.Uint64())
	return s
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rng.Int64N(int64(d) + 1)) }

// must is for mistakes in a scenario, which Run reports.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

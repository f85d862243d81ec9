package sim

import (
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

// Scenario is a project on one mesh, and all that goes wrong.
type Scenario struct {
	Seed      uint64
	Blocks    uint64
	BlockTime time.Duration
	Quorum    int
	Audit     float64
	Crowd     bool
	// Rounds, unless 0, makes the project a search of that many rounds, with Blocks in each.
	Rounds int
	// Additions is when the publisher, or a copy of it, adds a round to a project that is no search.
	Additions []time.Duration
	// Large makes some outputs blobs, and Failing makes some tasks fail.
	Large, Failing bool
	// SideBlocks, unless 0, adds a second project with the same policy.
	SideBlocks uint64
	// Cheating is the share of blocks on which a Cheat lies.
	Cheating float64
	// Sabotage makes every lie a failed task, so as to halt the project.
	Sabotage bool

	// Invites has the voters that are not plain members invited by the founder, who is voter 0.
	Invites map[int]Invite
	// The first device publishes. There may be up to 64.
	Devices     []Device
	Network     Network
	Revocations []Revocation
}

// Invite is a voter's role, and the voter that invited it.
type Invite struct {
	Role record.Role
	By   int
}

// Device is one simulated node.
type Device struct {
	// Voter numbers its invite.
	Voter   int
	Cores   int
	Conduct Conduct
	// Slowdown multiplies the time of a block, and Drift the rate of the
	// device's clock. Zero means 1.
	Slowdown, Drift float64
	// Flaky is the chance that a job fails.
	Flaky float64
	// Two devices behind NAT cannot connect.
	NAT bool
	// Cancels, unless 0, is when it cancels the project, as a steward may.
	Cancels time.Duration
	// Joins is when it first starts. A Copy starts on the data folder that
	// an earlier device, Of, has then.
	Joins time.Duration
	Copy  bool
	Of    int
	// Outages must be in order, and apart.
	Outages []Outage
}

// Conduct is how a device behaves. All who lie give the same wrong outputs.
type Conduct int

const (
	Honest Conduct = iota
	// Liar votes for a wrong output on every block.
	Liar
	// Cheat lies on some blocks.
	Cheat
	// Forger lies, signs what it has no right to, supplies no blob, and goes on once it is caught.
	Forger
	// Hoarder leases every block and computes none.
	Hoarder
	// Withholder computes rightly, and supplies no blob.
	Withholder
	// Replayer sends old records and leases again, and signs others' right reveals as its own.
	Replayer
	// Flooder sends bursts of useless seals and leases.
	Flooder
)

// Outage is a time when a device does not work. One that never ends has no
// For, and must be Killed or Unplugged.
type Outage struct {
	Cause   Cause
	At, For time.Duration
}

// Cause is why a device does not work.
type Cause int

const (
	// Killed cuts short any write that is under way.
	Killed Cause = iota
	// Unplugged does too, and leaves its connections open.
	Unplugged
	// Frozen devices keep their memory, and their clocks run on.
	Frozen
	// Asleep is Frozen with the clock stopped.
	Asleep
	// DiskFull pauses it, and it turns records and blobs away.
	DiskFull
)

// Network is how records travel by gossip. Catch-up works between any two that are connected.
type Network struct {
	// Each delivery takes Latency and up to Jitter more, which reorders them.
	Latency, Jitter time.Duration
	// Loss and Repeat are the chances that one is dropped, or made twice.
	Loss, Repeat float64
	Partitions   []Partition
}

// Partition parts the devices whose bits are set in Side from the rest.
type Partition struct {
	At, For time.Duration
	Side    uint64
}

// Revocation is a device, By, withdrawing a voter's invite. If it is no
// ancestor, it withdraws an invite of its own making with that voter's key.
type Revocation struct {
	By, Voter int
	// At is the earliest time. A Patient one waits for a while for the project to be complete.
	At      time.Duration
	Patient bool
	// Careless leaves random records out of the list of those that stand.
	Careless bool
}

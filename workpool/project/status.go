package project

import "time"

// State is where a project stands.
type State string

const (
	Running   State = "running"
	Complete  State = "complete"
	Halted    State = "halted"
	Cancelled State = "cancelled"
)

// Status is a project's progress, as far as one node has synced it to disk.
type Status struct {
	ID          string        `json:"id"`
	Name        string        `json:"name"`
	Description string        `json:"description"`
	Kernel      string        `json:"kernel"`
	Publisher   string        `json:"publisher" doc:"The peer ID of the node that published it."`
	Created     time.Time     `json:"created" doc:"By the publisher's clock."`
	State       State         `json:"state" enum:"running,complete,halted,cancelled"`
	WaitingFor  string        `json:"waiting_for" doc:"What a stalled project lacks, or why it halted. Otherwise empty."`
	Absent      string        `json:"absent" doc:"The commonest reason why devices stay out of a running project, even if it can go on without them."`
	Quorum      int           `json:"quorum"`
	Tasks       uint64        `json:"tasks"`
	FailedTasks uint64        `json:"failed_tasks" doc:"Tasks whose verified result is an error."`
	ReusedTasks uint64        `json:"reused_tasks" doc:"Tasks whose results were kept from an earlier project. No block holds them."`
	Rounds      int           `json:"rounds" doc:"The rounds so far. Tasks and blocks are counted over all of them."`
	Search      *SearchStatus `json:"search,omitempty"`
	BlockSize   uint64        `json:"block_size"`
	Blocks      uint64        `json:"blocks"`
	Verified    uint64        `json:"verified" doc:"Blocks whose results are served, ruled ones included."`
	Ruled       uint64        `json:"ruled" doc:"Verified blocks that rest on the publisher's ruling and not on a quorum."`
	SingleVote  uint64        `json:"single_vote" doc:"Verified blocks that rest on one vote, at quorum 1."`
	Crowd       bool          `json:"crowd" doc:"Each device with an open invite is a voter, so one person may be a quorum."`
	Audits      *Audits       `json:"audits,omitempty"`
	Assurance   string        `json:"assurance" doc:"What the verified results rest on, and what that allows one to conclude."`
	Mismatched  uint64        `json:"mismatched" doc:"Revealed blocks on which some vote disagreed."`
	Disputed    uint64        `json:"disputed" doc:"Blocks with reveals that differ, and no ruling yet."`
	Computed    uint64        `json:"computed" doc:"Block computations seen, repeats included."`
	Devices     int           `json:"devices" doc:"Devices that can work on it now."`
	Leased      uint64        `json:"leased" doc:"Unverified blocks that this node has leased."`
	Evicted     bool          `json:"evicted" doc:"This node deleted its copy to keep within its disk budget. Asking for its results fetches it again."`
	Digest      string        `json:"digest" doc:"Once complete: a CID of all outputs, the same on every node."`
}

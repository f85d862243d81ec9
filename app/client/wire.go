package client

import "github.com/covey-mesh/covey/workpool/project"

// Info describes a node.
type Info struct {
	ID         string   `json:"id" doc:"Its peer ID."`
	Name       string   `json:"name"`
	API        string   `json:"api" doc:"The base URL of this API."`
	Token      string   `json:"token" doc:"The bearer token of this API."`
	Mesh       string   `json:"mesh" doc:"The founder's public key."`
	Founded    bool     `json:"founded" doc:"This run of the node founded the mesh."`
	Invite     string   `json:"invite" doc:"The name of the invite that it votes under."`
	Voter      string   `json:"voter" doc:"That invite's key."`
	Role       string   `json:"role" enum:"founder,steward,member,open"`
	Steward    bool     `json:"steward" doc:"It may invite others, and cancel their projects."`
	Revoked    bool     `json:"revoked" doc:"Its invite is revoked, so it has left the mesh."`
	Addrs      []string `json:"addrs" doc:"Multiaddresses, as --peer takes them."`
	Peers      int      `json:"peers" doc:"Connected members."`
	Cores      int      `json:"cores"`
	DiskUsed   int64    `json:"disk_used" doc:"The bytes in its data folder."`
	DiskBudget int64    `json:"disk_budget" doc:"The most that there may be."`
	State      string   `json:"state" enum:"computing,idle,paused"`
	Reason     string   `json:"reason" doc:"Why it is idle."`
}

// Peer is a connected member.
type Peer struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	Invite     string `json:"invite" doc:"The name of the invite that it votes under."`
	Voter      string `json:"voter" doc:"That invite's key."`
	Addr       string `json:"addr"`
	Connection string `json:"connection" enum:"direct,relayed"`
	Relay      string `json:"relay" doc:"The peer ID of the member that relays, if one does."`
}

// Outcome is a project just after a node published or cancelled it.
type Outcome struct {
	project.Status
	Delivered bool     `json:"delivered" doc:"A second node has the news on disk, so this one may be switched off."`
	Warnings  []string `json:"warnings,omitempty" doc:"What the publisher may not expect."`
}

// Problem is an RFC 9457 problem document: the body of every error.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Line   int    `json:"line,omitempty" doc:"The line at fault in a project file."`
	Key    string `json:"key,omitempty" doc:"The dotted key at fault in a project file."`
}

// ProblemType is a Problem's media type.
const ProblemType = "application/problem+json"

func (p *Problem) Error() string { return p.Detail }

// GetStatus lets a server's handler return a Problem as its error.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType tells the server to send ProblemType, whatever was asked for.
func (p *Problem) ContentType(string) string { return ProblemType }

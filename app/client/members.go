package client

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// Invitation asks for tickets, each for a new voter.
type Invitation struct {
	Name    string `json:"name,omitempty" doc:"Whom they are for."`
	Count   int    `json:"count,omitempty" doc:"One, if left out."`
	Steward bool   `json:"steward,omitempty" doc:"They may invite others."`
	Open    bool   `json:"open,omitempty" doc:"They are for posting in public: their devices cannot publish, and vote only in crowd projects."`
}

// Invite is a voter that a node knows of.
type Invite struct {
	Name     string    `json:"name"`
	Number   int       `json:"number,omitempty" doc:"Its line, from 1, among tickets that this node made together."`
	Voter    string    `json:"voter" doc:"Its key."`
	Role     string    `json:"role" enum:"founder,steward,member,open,unknown" doc:"Unknown if only its revocation has been seen."`
	By       string    `json:"by" doc:"The name of the invite that gave it."`
	ByVoter  string    `json:"by_voter" doc:"That invite's key."`
	Made     time.Time `json:"made,omitzero" required:"false" doc:"When, if this node made it."`
	Revoked  bool      `json:"revoked" doc:"It, or one above it, is revoked."`
	Computed uint64    `json:"computed" doc:"Block computations that its devices reported, in the projects that this node has."`
	Devices  []Device  `json:"devices" doc:"Those that this node has met or has records of."`
}

// Device is a node that joined with an invite.
type Device struct {
	ID        string `json:"id" doc:"Its peer ID."`
	Name      string `json:"name" doc:"Empty unless this node has met it."`
	Connected bool   `json:"connected" doc:"It is connected to this node, or is this node."`
	Computed  uint64 `json:"computed"`
}

// Withdrawal asks for an invite to be revoked.
type Withdrawal struct {
	Who string `json:"who" doc:"An invite's name, its voter key or a unique prefix of that, its ticket, or the peer ID of one of its devices."`
}

// Revocation is what revoking an invite did.
type Revocation struct {
	Invites   []Invite `json:"invites" doc:"The invite, and then those known to be below it."`
	Already   bool     `json:"already" doc:"It was revoked before, so nothing has changed."`
	Standing  int64    `json:"standing" doc:"Their records in finished projects, which still count."`
	Cancelled []string `json:"cancelled" doc:"The IDs of their unfinished projects, which this cancelled."`
	Delivered bool     `json:"delivered" doc:"A second node has the revocation on disk, so this one may be switched off."`
	Warnings  []string `json:"warnings,omitempty"`
}

// Backup is all that another device needs to act as a node's invite.
type Backup struct {
	Ticket string `json:"ticket" doc:"A secret, for covey join."`
	Mesh   string `json:"mesh"`
	Role   string `json:"role" enum:"founder,steward,member,open"`
}

// Finding is the outcome of one of a doctor's checks.
type Finding struct {
	Check  string `json:"check" enum:"node,folder,disk,invite,backup,members,reach,relays,mapping,projects"`
	Level  string `json:"level" enum:"ok,note,problem"`
	Detail string `json:"detail"`
	Advice string `json:"advice" doc:"What to do, if anything."`
}

// Invite returns new tickets.
func (c *Client) Invite(ctx context.Context, i Invitation) ([]string, error) {
	tickets, _, err := c.InviteWithWarning(ctx, i)
	return tickets, err
}

// InviteWithWarning also says if devices elsewhere cannot use the tickets.
func (c *Client) InviteWithWarning(ctx context.Context, i Invitation) (tickets []string, warning string, err error) {
	body, _ := json.Marshal(i)
	response, err := c.send(ctx, http.MethodPost, "/invites", body)
	if err != nil {
		return nil, "", err
	}
	err = decode(response, &tickets)
	return tickets, response.Header.Get("Covey-Warning"), err
}

// Invites lists the invites that the node knows of.
func (c *Client) Invites(ctx context.Context) ([]Invite, error) {
	return call[[]Invite](ctx, c, http.MethodGet, "/invites", nil)
}

// Revoke withdraws an invite for good, with all below it.
func (c *Client) Revoke(ctx context.Context, who string) (Revocation, error) {
	body, _ := json.Marshal(Withdrawal{who})
	return call[Revocation](ctx, c, http.MethodPost, "/revocations", body)
}

// Backup returns the ticket of the node's own invite.
func (c *Client) Backup(ctx context.Context) (Backup, error) {
	return call[Backup](ctx, c, http.MethodPost, "/backup", nil)
}

// Doctor says what is wrong with the node, and what is right.
func (c *Client) Doctor(ctx context.Context) ([]Finding, error) {
	return call[[]Finding](ctx, c, http.MethodGet, "/doctor", nil)
}

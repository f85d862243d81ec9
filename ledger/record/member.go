package record

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

const (
	// MaxChain is the most invites between the founder and a device.
	MaxChain = 8
	// MaxName is the most bytes in the name of an invite or a device.
	MaxName = 64
)

// Role is what an invite allows.
type Role uint8

const (
	// Member may publish and vote.
	Member Role = 1
	// Steward may also invite, and cancel any project. The founder is one.
	Steward Role = 2
	// Open is for posting in public. Its devices cannot publish, and vote only in a crowd project.
	Open Role = 3
)

// Invite certifies a voter's key. The founder or a steward signs it.
type Invite struct {
	Key       Key    `cbor:"1,keyasint"`
	Role      Role   `cbor:"2,keyasint"`
	Name      string `cbor:"3,keyasint,omitempty"`
	Signature []byte `cbor:"4,keyasint,omitempty"`
}

func (v Invite) message(mesh Key) []byte {
	v.Signature = nil
	return message("invite", mesh[:], Marshal(v))
}

// Chain leads from the founder to a voter. The founder's own is empty.
type Chain []Invite

// Last returns the voter's invite.
func (c Chain) Last(mesh Key) Invite {
	if len(c) == 0 {
		return Invite{Key: mesh, Role: Steward, Name: "founder"}
	}
	return c[len(c)-1]
}

var errStranger = errors.New("not invited to this mesh")

func (c Chain) check(mesh Key) error {
	if len(c) > MaxChain {
		return errStranger
	}
	for i, v := range c {
		parent := c[:i].Last(mesh)
		if parent.Role != Steward || v.Role < Member || v.Role > Open ||
			CheckName(v.Name) != nil || !parent.Key.signed(v.message(mesh), v.Signature) {
			return errStranger
		}
	}
	return nil
}

// Credential proves that a node belongs to a voter, and the voter to the mesh.
type Credential struct {
	Chain     Chain  `cbor:"1,keyasint,omitempty"`
	Node      Key    `cbor:"2,keyasint"`
	Signature []byte `cbor:"3,keyasint"`
}

func (c *Credential) message(mesh Key) []byte { return message("node", mesh[:], c.Node[:]) }

// Check verifies every signature from the founder's down.
func (c *Credential) Check(mesh Key) error {
	if err := c.Chain.check(mesh); err != nil {
		return err
	}
	if !c.Chain.Last(mesh).Key.signed(c.message(mesh), c.Signature) {
		return errStranger
	}
	return nil
}

// CheckName refuses a name that is too long, or that would not show as plain text.
func CheckName(name string) error {
	if Printable(name, MaxName) != name {
		return fmt.Errorf("name %.80q must be at most %d bytes of printable text", name, MaxName)
	}
	return nil
}

// Printable cuts text to a size, and takes out whatever could steer a terminal.
func Printable(s string, size int) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, strings.ToValidUTF8(s[:min(len(s), size)], ""))
}

// Identity is a node's keys and its proof of membership.
type Identity struct {
	Mesh        Key        `cbor:"1,keyasint"`
	Credential  Credential `cbor:"2,keyasint"`
	NodeSecret  Secret     `cbor:"3,keyasint"`
	VoterSecret Secret     `cbor:"4,keyasint"`
}

// Found starts a mesh, named by the founder's key.
func Found(founder, node Secret) *Identity {
	return (&Ticket{Mesh: founder.Key(), Secret: founder}).Join(node)
}

// Voter returns the invite that this node votes under.
func (id *Identity) Voter() Invite { return id.Credential.Chain.Last(id.Mesh) }

// Invite makes a ticket for a new voter.
func (id *Identity) Invite(voter Secret, role Role, name string) (*Ticket, error) {
	chain := id.Credential.Chain
	switch {
	case id.Voter().Role != Steward:
		return nil, errors.New("only the founder or a steward can invite: run this on their node, or share this node's own ticket to add a device with no new vote")
	case len(chain) >= MaxChain:
		return nil, fmt.Errorf("this steward is %d invites from the founder, which is the limit: invite from a node nearer the founder", MaxChain)
	}
	if err := CheckName(name); err != nil {
		return nil, err
	}
	v := Invite{Key: voter.Key(), Role: role, Name: name}
	v.Signature = ed25519.Sign(id.VoterSecret.Private(), v.message(id.Mesh))
	return &Ticket{Mesh: id.Mesh, Chain: append(chain[:len(chain):len(chain)], v), Secret: voter}, nil
}

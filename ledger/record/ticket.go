package record

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
)

const (
	// MaxTicket is the most characters in a ticket.
	MaxTicket = 16 << 10

	ticketPrefix = "covey1"
	checksumSize = 4
)

// Ticket lets any number of devices join a mesh as one voter.
type Ticket struct {
	Mesh   Key    `cbor:"1,keyasint"`
	Chain  Chain  `cbor:"2,keyasint"`
	Secret Secret `cbor:"3,keyasint"`
	// Peers are binary multiaddresses of some members.
	Peers [][]byte `cbor:"4,keyasint,omitempty"`
}

// NewSecret returns a fresh random key.
func NewSecret() (s Secret) {
	rand.Read(s[:])
	return s
}

// Join signs a node's key with the invite's.
func (t *Ticket) Join(node Secret) *Identity {
	c := Credential{Chain: t.Chain, Node: node.Key()}
	c.Signature = ed25519.Sign(t.Secret.Private(), c.message(t.Mesh))
	return &Identity{Mesh: t.Mesh, Credential: c, NodeSecret: node, VoterSecret: t.Secret}
}

// Text returns the ticket as one word.
func (t *Ticket) Text() string {
	data := Marshal(t)
	sum := Sum(data)
	return ticketPrefix + lowerBase32.EncodeToString(append(data, sum[:checksumSize]...))
}

// ParseTicket reads a ticket's text. Mail and chat wrap lines and change case,
// so white space and letter case do not count.
func ParseTicket(text string) (*Ticket, error) {
	if len(text) > MaxTicket {
		return nil, fmt.Errorf("the ticket is longer than %d characters", MaxTicket)
	}
	body, ok := strings.CutPrefix(strings.ToLower(strings.Join(strings.Fields(text), "")), ticketPrefix)
	if !ok {
		return nil, fmt.Errorf("this is not a ticket: one starts with %q, and `covey invite` prints it", ticketPrefix)
	}
	damaged := errors.New("the ticket is damaged: part of it is missing or mistyped; copy all of it again")
	data, err := lowerBase32.DecodeString(body)
	if err != nil || len(data) < checksumSize || lowerBase32.EncodeToString(data) != body {
		return nil, damaged
	}
	data, checksum := data[:len(data)-checksumSize], data[len(data)-checksumSize:]
	if sum := Sum(data); !bytes.HasPrefix(sum[:], checksum) {
		return nil, damaged
	}
	t := new(Ticket)
	if Unmarshal(data, t) != nil || t.Chain.check(t.Mesh) != nil || t.Chain.Last(t.Mesh).Key != t.Secret.Key() {
		return nil, errors.New("the ticket holds no valid invite: it is forged, or from a newer Covey")
	}
	return t, nil
}

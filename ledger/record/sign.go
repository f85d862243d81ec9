package record

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"
)

// A record's bytes are the CBOR array [body, signature]. The framing is fixed,
// so that nobody but the author can make other bytes that verify.
const (
	arrayOfTwo     = "\x82"
	signatureStart = "\x58\x40"
	signatureSize  = len(signatureStart) + ed25519.SignatureSize
)

// recordMessage stands for a body by its hash, since Ed25519 hashes slowly.
func recordMessage(body []byte) []byte {
	sum := Sum(body)
	return message("record", sum[:])
}

// Signer makes one node's records.
type Signer struct {
	*Identity
	private ed25519.PrivateKey
}

// NewSigner signs as id.
func NewSigner(id *Identity) *Signer { return &Signer{id, id.NodeSecret.Private()} }

// Sign completes and signs a body.
func (s *Signer) Sign(b Body) *Record {
	b.Version, b.Author = Version, s.Credential
	body := Marshal(&b)
	signature := ed25519.Sign(s.private, recordMessage(body))
	return newRecord(b, slices.Concat([]byte(arrayOfTwo), body, []byte(signatureStart), signature))
}

func newRecord(b Body, raw []byte) *Record {
	r := &Record{Body: b, ID: Sum(raw), Raw: raw}
	if r.Kind == Manifest {
		r.Project = r.ID
	}
	return r
}

func split(raw []byte) (body, signature []byte, err error) {
	end := len(raw) - signatureSize
	if end < len(arrayOfTwo) || len(raw) > MaxBytes ||
		!bytes.HasPrefix(raw, []byte(arrayOfTwo)) || !bytes.HasPrefix(raw[end:], []byte(signatureStart)) {
		return nil, nil, errors.New("it is not a signed body within the size limit")
	}
	return raw[len(arrayOfTwo):end], raw[end+len(signatureStart):], nil
}

// Decode reads a record without checking who signed it: one that this node stored.
func Decode(raw []byte) (*Record, error) {
	var b Body
	body, _, err := split(raw)
	if err == nil {
		err = Unmarshal(body, &b)
	}
	if err == nil {
		err = b.checkShape()
	}
	if err != nil {
		return nil, fmt.Errorf("bad record: %w", err)
	}
	return newRecord(b, raw), nil
}

// Checker reads records from peers. It is safe for concurrent use.
type Checker struct {
	mesh Key
	// members spares a known author's chain, leaving one signature per record.
	members *lru.Cache[ID, struct{}]
}

// NewChecker admits the records of one mesh's members.
func NewChecker(mesh Key) *Checker {
	return &Checker{mesh, must(lru.New[ID, struct{}](16384))}
}

// Check returns the record if it is well formed and a member signed it.
func (c *Checker) Check(raw []byte) (*Record, error) {
	r, err := Decode(raw)
	if err != nil {
		return nil, err
	}
	author := Sum(Marshal(&r.Author))
	if _, known := c.members.Get(author); !known {
		if err := r.Author.Check(c.mesh); err != nil {
			return nil, fmt.Errorf("bad record: its author is %w", err)
		}
		c.members.Add(author, struct{}{})
	}
	if body, signature, _ := split(raw); !r.Author.Node.signed(recordMessage(body), signature) {
		return nil, errors.New("bad record: its signature is false")
	}
	return r, nil
}

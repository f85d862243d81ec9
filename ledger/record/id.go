package record

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"slices"
	"strings"

	"github.com/ipfs/go-cid"
)

// ID names some bytes. It is the digest in their CID, whose other parts never vary.
type ID [sha256.Size]byte

// cidPrefix says: version 1, raw bytes, a 32-byte SHA-256 digest.
const cidPrefix = "\x01\x55\x12\x20"

// Sum names data.
func Sum(data []byte) ID { return sha256.Sum256(data) }

// String returns the CID's usual text.
func (id ID) String() string {
	return cid.NewCidV1(cid.Raw, slices.Concat([]byte(cidPrefix[2:]), id[:])).String()
}

// ParseID reads what String wrote.
func ParseID(text string) (id ID, ok bool) {
	c, err := cid.Decode(text)
	digest, ok := strings.CutPrefix(c.KeyString(), cidPrefix)
	if err != nil || !ok {
		return id, false
	}
	return ID([]byte(digest)), true
}

// Key is an Ed25519 public key: of a mesh, a voter or a node.
type Key [ed25519.PublicKeySize]byte

// Compare orders keys by their bytes.
func (k Key) Compare(other Key) int { return bytes.Compare(k[:], other[:]) }

var lowerBase32 = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

func (k Key) String() string { return lowerBase32.EncodeToString(k[:]) }

// Secret is the seed of an Ed25519 private key.
type Secret [ed25519.SeedSize]byte

// Format keeps a secret out of logs and errors.
func (Secret) Format(f fmt.State, _ rune) { fmt.Fprint(f, "(secret)") }

// Private expands the seed.
func (s Secret) Private() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(s[:]) }

// Key returns the public half.
func (s Secret) Key() Key { return Key(s.Private()[ed25519.SeedSize:]) }

// message puts a purpose before what is signed, so that no signature serves two.
func message(purpose string, parts ...[]byte) []byte {
	return append([]byte("covey "+purpose+"\x00"), slices.Concat(parts...)...)
}

func (k Key) signed(message, signature []byte) bool {
	return ed25519.Verify(k[:], message, signature)
}

package record

import (
	"crypto/ed25519"
	"errors"
	"fmt"
)

// SignExport signs the root of an export, which stands for all that is in it.
func (s *Signer) SignExport(root []byte) []byte {
	return ed25519.Sign(s.private, message("export", root))
}

// CheckExport verifies that a member of the mesh signed the root of an export.
func (c *Credential) CheckExport(mesh Key, root, signature []byte) error {
	if err := c.Check(mesh); err != nil {
		return fmt.Errorf("the node that made it is %w", err)
	}
	if !c.Node.signed(message("export", root), signature) {
		return errors.New("its signature is false")
	}
	return nil
}

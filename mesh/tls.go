package mesh

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
)

// libp2p dates a certificate by its maker's clock and checks it by the reader's, so
// two nodes whose clocks differ by an hour cannot connect. Its dates span a
// century and protect nothing: the signature by the node's key is the proof.
var dawn, doom = time.Date(1950, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)

// timeless makes a certificate that holds by any clock.
func timeless() libp2ptls.IdentityOption {
	return libp2ptls.WithCertTemplate(&x509.Certificate{NotBefore: dawn, NotAfter: doom, Subject: pkix.Name{SerialNumber: "1"}})
}

// timelessTLS is libp2p's TLS for streams, whose own transport takes no certificate template.
type timelessTLS struct {
	identity *libp2ptls.Identity
	local    peer.ID
}

func newTimelessTLS(key crypto.PrivKey) (timelessTLS, error) {
	identity, errIdentity := libp2ptls.NewIdentity(key, timeless())
	local, errID := peer.IDFromPrivateKey(key)
	return timelessTLS{identity, local}, errors.Join(errIdentity, errID)
}

func (timelessTLS) ID() protocol.ID { return libp2ptls.ID }

func (t timelessTLS) SecureInbound(ctx context.Context, raw net.Conn, p peer.ID) (sec.SecureConn, error) {
	return t.secure(ctx, tls.Server, raw, p)
}

func (t timelessTLS) SecureOutbound(ctx context.Context, raw net.Conn, p peer.ID) (sec.SecureConn, error) {
	return t.secure(ctx, tls.Client, raw, p)
}

func (t timelessTLS) secure(ctx context.Context, side func(net.Conn, *tls.Config) *tls.Conn, raw net.Conn, expected peer.ID) (sec.SecureConn, error) {
	c := &securedConn{local: t.local}
	config, _ := t.identity.ConfigForPeer(expected)
	// Naming the muxer here saves a round trip.
	config.NextProtos = append([]string{yamux.ID}, config.NextProtos...)
	config.VerifyPeerCertificate = func(chain [][]byte, _ [][]*x509.Certificate) error { return c.identify(chain, expected) }
	c.Conn = side(raw, config)
	if err := c.HandshakeContext(ctx); err != nil {
		raw.Close()
		return nil, err
	}
	return c, nil
}

type securedConn struct {
	*tls.Conn
	local, remote peer.ID
	key           crypto.PubKey
}

// identify makes all of libp2p's checks but that of the dates, which an older node still sets by its clock.
func (c *securedConn) identify(chain [][]byte, expected peer.ID) error {
	if len(chain) != 1 {
		return errors.New("the peer must send one certificate")
	}
	cert, err := x509.ParseCertificate(chain[0])
	if err != nil {
		return err
	}
	cert.NotBefore, cert.NotAfter = dawn, doom
	if c.key, err = libp2ptls.PubKeyFromCertChain([]*x509.Certificate{cert}); err != nil {
		return err
	}
	if c.remote, err = peer.IDFromPublicKey(c.key); err == nil && expected != "" && c.remote != expected {
		return sec.ErrPeerIDMismatch{Expected: expected, Actual: c.remote}
	}
	return err
}

func (c *securedConn) LocalPeer() peer.ID             { return c.local }
func (c *securedConn) RemotePeer() peer.ID            { return c.remote }
func (c *securedConn) RemotePublicKey() crypto.PubKey { return c.key }

func (c *securedConn) ConnState() network.ConnectionState {
	if c.ConnectionState().NegotiatedProtocol != yamux.ID {
		return network.ConnectionState{}
	}
	return network.ConnectionState{StreamMultiplexer: yamux.ID, UsedEarlyMuxerNegotiation: true}
}

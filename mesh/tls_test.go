package mesh

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"testing"
	"testing/synctest"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
)

type tlsEnd struct {
	sec.SecureTransport
	id peer.ID
}

func newTLSEnd(t *testing.T, stock bool) (end tlsEnd) {
	key, _, err := crypto.GenerateEd25519Key(nil)
	end.id, _ = peer.IDFromPrivateKey(key)
	if err == nil && stock {
		end.SecureTransport, err = libp2ptls.New(libp2ptls.ID, key, []upgrader.StreamMuxer{{ID: yamux.ID}})
	} else if err == nil {
		end.SecureTransport, err = newTimelessTLS(key)
	}
	if err != nil {
		t.Fatal(err)
	}
	return end
}

func shakeHands(t *testing.T, dialler, listener tlsEnd) error {
	near, far := net.Pipe()
	defer near.Close()
	defer far.Close()
	heard := make(chan sec.SecureConn, 1)
	go func() {
		c, _ := listener.SecureInbound(t.Context(), far, "")
		heard <- c
	}()
	out, err := dialler.SecureOutbound(t.Context(), near, listener.id)
	if err != nil {
		return err
	}
	if in := <-heard; in == nil || in.RemotePeer() != dialler.id || out.RemotePeer() != listener.id ||
		in.ConnState().StreamMultiplexer != yamux.ID || out.ConnState().StreamMultiplexer != yamux.ID {
		return errors.New("the two ends disagree")
	}
	return nil
}

func TestTLSMeetsAnOlderNodeByAnyClock(t *testing.T) {
	older := newTLSEnd(t, true)
	synctest.Test(t, func(t *testing.T) { // where it is the year 2000
		ours := newTLSEnd(t, false)
		if err := errors.Join(shakeHands(t, ours, older), shakeHands(t, older, ours)); err != nil {
			t.Error(err)
		}
	})
}

func TestTLSRefusesTheWrongPeer(t *testing.T) {
	a, b := newTLSEnd(t, false), newTLSEnd(t, false)
	certificate := func(e tlsEnd) tls.Certificate {
		config, _ := e.SecureTransport.(timelessTLS).identity.ConfigForPeer("")
		return config.Certificates[0]
	}
	genuine := certificate(a).Certificate
	if err := new(securedConn).identify(genuine, a.id); err != nil {
		t.Error(err)
	}
	if _, ok := errors.AsType[sec.ErrPeerIDMismatch](new(securedConn).identify(genuine, b.id)); !ok {
		t.Error("one node passed for another")
	}
	// The certificate of a, made again for a key that a never signed.
	template, _ := x509.ParseCertificate(genuine[0])
	own, _ := x509.ParseCertificate(certificate(b).Certificate[0])
	template.ExtraExtensions, template.PublicKey = template.Extensions, own.PublicKey
	forged, err := x509.CreateCertificate(nil, template, template, own.PublicKey, certificate(b).PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	for _, chain := range [][][]byte{{forged}, {}, {genuine[0], genuine[0]}, {genuine[0][1:]}} {
		if new(securedConn).identify(chain, "") == nil {
			t.Errorf("a bad chain of %d was accepted", len(chain))
		}
	}
}

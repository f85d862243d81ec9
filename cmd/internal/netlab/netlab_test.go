package netlab

import (
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"
)

type socket struct {
	*net.UDPConn
	t *testing.T
}

func open(h *Host) socket {
	s := socket{t: h.lab.t.(*testing.T)}
	h.lab.check(h.Do(func() (err error) {
		s.UDPConn, err = net.ListenUDP("udp", &net.UDPAddr{Port: 4000})
		return err
	}))
	s.t.Cleanup(func() { s.Close() })
	return s
}

func at(a netip.Addr) netip.AddrPort { return netip.AddrPortFrom(a, 4000) }

func (s socket) send(to netip.AddrPort, text string) {
	s.t.Helper()
	if _, err := s.WriteToUDPAddrPort([]byte(text), to); err != nil {
		s.t.Fatal(err)
	}
}

func (s socket) next() (text string, from netip.AddrPort) {
	s.t.Helper()
	buffer := make([]byte, 100)
	_ = s.SetReadDeadline(time.Now().Add(20 * time.Second))
	n, from, err := s.ReadFromUDPAddrPort(buffer)
	if err != nil {
		s.t.Fatal(err)
	}
	return string(buffer[:n]), netip.AddrPortFrom(from.Addr().Unmap(), from.Port())
}

// reaches also shows that whatever was sent to the other before has been dropped.
func (s socket) reaches(other socket, to netip.AddrPort) (from netip.AddrPort) {
	s.t.Helper()
	s.send(to, "hello")
	text, from := other.next()
	if text != "hello" {
		s.t.Fatalf("%q got through from %s", text, from)
	}
	return from
}

func newLab(t *testing.T) *Lab {
	t.Parallel()
	return New(t)
}

func TestNAT(t *testing.T) {
	l := newLab(t)
	a, b := l.Public(), l.Public()
	first, second := open(a), open(b)
	for _, ports := range []Ports{KeepPorts, RandomPorts} {
		home := l.NAT(ports)
		h := home.Host()
		h.Delay(time.Millisecond) // which puts a second bridge before the router
		inner := open(h)
		outer := inner.reaches(first, at(a.IP()))
		second.send(outer, "unasked")
		first.reaches(inner, outer)
		other := inner.reaches(second, at(b.IP()))
		if kept := outer.Port() == 4000 && other == outer; outer.Addr() != home.Router.IP() || kept != (ports == KeepPorts) {
			t.Errorf("with ports %q, the host was seen at %s and %s", ports, outer, other)
		}
	}
}

func TestPartition(t *testing.T) {
	l := newLab(t)
	a, b, c := l.Public(), l.Public(), l.NAT(KeepPorts).Host()
	first, second, third := open(a), open(b), open(c)
	second.reaches(first, at(a.IP6()))
	third.reaches(first, at(a.IP()))
	l.Partition([]*Host{a}, []*Host{b, c})
	second.send(at(a.IP6()), "across")
	third.send(at(a.IP()), "across")
	third.reaches(second, at(b.IP()))
	l.Heal()
	third.reaches(first, at(a.IP()))
}

func TestChangesOfAddress(t *testing.T) {
	l := newLab(t)
	a, b, home := l.Public(), l.Public(), l.NAT(KeepPorts)
	first, second, old := open(a), open(b), b.IP()
	b.Readdress()
	first.send(at(old), "stale")
	first.reaches(second, at(b.IP()))
	first.reaches(second, at(b.IP6()))
	b.Move(home)
	second.reaches(first, at(a.IP()))
	home.Router.Readdress()
	if from := second.reaches(first, at(a.IP())); from.Addr() != home.Router.IP() {
		t.Errorf("the host was seen at %s", from)
	}
}

func TestLossDelayAndCounters(t *testing.T) {
	l := newLab(t)
	lan := l.LAN()
	a, b := lan.Host(), lan.Host()
	first, second := open(a), open(b)
	const delay, sent = 50 * time.Millisecond, 200
	a.Delay(delay)
	first.reaches(second, at(b.IP()))
	began := time.Now()
	if second.reaches(first, at(a.IP())); time.Since(began) < delay {
		t.Errorf("a packet took only %s", time.Since(began))
	}

	a.Lose(50)
	for range sent {
		second.send(at(a.IP()), "perhaps")
	}
	// A delayed link keeps the order, so all the rest come before the first of these.
	stop := make(chan struct{})
	defer close(stop)
	go func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(delay):
				_, _ = second.WriteToUDPAddrPort([]byte("end"), at(a.IP()))
			}
		}
	}()
	got := 0
	for text, _ := first.next(); text != "end"; text, _ = first.next() {
		got++
	}
	if received, _ := a.Traffic(); got < sent/4 || got > sent*3/4 || received < sent*49 {
		t.Errorf("%d of %d packets came, in %d bytes", got, sent, received)
	}
}

func TestCommandsSeeOnlyTheirHost(t *testing.T) {
	h := newLab(t).Public()
	h.SetHosts("11.0.9.9 lab.test")
	if out := h.Run("sh", "-c", "getent hosts lab.test; ip -brief link | wc -l"); !strings.HasPrefix(out, "11.0.9.9") || !strings.HasSuffix(out, "\n2") {
		t.Errorf("the host's name and count of links are %q", out)
	}
}

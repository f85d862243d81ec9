package netlab

import (
	"fmt"
	"os"
	"slices"
	"time"
)

// filter replaces one of the host's tables with rules for what arrives on its link.
// Dropping what leaves would give the sender an error, which a real network does not.
func (h *Host) filter(table string, rules ...string) {
	script := fmt.Sprintf("add table inet %[1]s\nflush table inet %[1]s\n"+
		"add chain inet %[1]s arriving { type filter hook prerouting priority raw; }", table)
	for _, rule := range rules {
		script += fmt.Sprintf("\nadd rule inet %s arriving iifname eth0 %s", table, rule)
	}
	h.nft(script)
}

// Lose drops a share of the packets that come to the host, at random.
func (h *Host) Lose(percent int) {
	h.filter("loss", fmt.Sprintf("numgen random mod 100 < %d drop", percent))
}

// Partition silently drops all that passes between two sets of hosts, until Heal.
// From outside, the hosts behind one NAT cannot be told apart.
func (l *Lab) Partition(a, b []*Host) {
	for _, sides := range [][2][]*Host{{a, b}, {b, a}} {
		for _, h := range sides[0] {
			h.filter("partition", h.ignoring(sides[1])...)
		}
	}
}

func (h *Host) ignoring(others []*Host) (rules []string) {
	for _, other := range others {
		addresses := other.addresses
		if router := other.network.Router; router != nil && other.network != h.network {
			addresses = router.addresses
		}
		for _, a := range addresses {
			family := "ip6"
			if a.Is4() {
				family = "ip"
			}
			rules = append(rules, fmt.Sprintf("%s saddr %s drop", family, a))
		}
	}
	return rules
}

// Heal ends a partition.
func (l *Lab) Heal() {
	for _, h := range l.hosts {
		h.filter("partition")
	}
}

// Delay holds every frame to or from the host for a time, from now on. Call it once.
// Not every kernel has netem, so this process carries the frames.
func (h *Host) Delay(by time.Duration) {
	in, near, far, bridge := h.network.in, h.port+"n", h.port+"f", h.port+"b"
	var taps [2]*os.File
	for i, name := range []string{near, far} {
		h.lab.check(in.Do(func() (err error) {
			taps[i], err = openTap(name)
			return err
		}))
		h.lab.t.Cleanup(func() { taps[i].Close() })
	}
	go carry(taps[0], taps[1], by)
	go carry(taps[1], taps[0], by)
	in.ip("link add "+bridge+" up type bridge mcast_snooping 0", "link set "+h.port+" master "+bridge,
		"link set "+near+" master "+bridge+" up", "link set "+far+" master "+h.network.Bridge+" up")
}

// carry ends when from is closed.
func carry(from, to *os.File, delay time.Duration) {
	type frame struct {
		bytes []byte
		due   time.Time
	}
	wire := make(chan frame, 8192)
	defer close(wire)
	go func() {
		for f := range wire {
			time.Sleep(time.Until(f.due))
			_, _ = to.Write(f.bytes) // a link that is down loses it
		}
	}()
	for buffer := make([]byte, 2048); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		wire <- frame{slices.Clone(buffer[:n]), time.Now().Add(delay)}
	}
}

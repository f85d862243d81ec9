package e2e

import (
	bits "encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/cmd/internal/netlab"
)

const day, month = 24 * time.Hour, 30 * 24 * time.Hour

// since1970 is the error of a device that has no clock and has just started.
func since1970() time.Duration { return time.Until(time.Unix(60, 0)) }

// buildWithClock builds covey with testdata/clock linked in.
var buildWithClock = sync.OnceValues(func() (string, error) {
	path := filepath.Join(filepath.Dir(binary), "covey-with-clock")
	cmd := exec.Command("go", "build", "-overlay", "testdata/clock/overlay.json", "-o", path, "../covey")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return path, nil
})

// clock is one device's wall clock.
type clock struct {
	scene
	file *os.File
}

// withClock gives the next node a clock of its own, which is wrong by so much.
func (s scene) withClock(wrongBy time.Duration) clock {
	s.Helper()
	if runtime.GOOS+"/"+runtime.GOARCH != "linux/amd64" {
		s.Skip("a wrong clock needs linux/amd64")
	}
	path, err := buildWithClock()
	check(s, err)
	file, err := os.Create(filepath.Join(s.TempDir(), "offset"))
	check(s, err)
	s.Cleanup(func() { file.Close() })
	s.mesh.Binary, s.mesh.Env = path, []string{"CLOCK_OFFSET=" + file.Name()}
	c := clock{s, file}
	c.set(wrongBy)
	return c
}

func (c clock) set(wrongBy time.Duration) {
	_, err := c.file.WriteAt(bits.NativeEndian.AppendUint64(nil, uint64(wrongBy/time.Second)), 0)
	check(c, err)
}

// allVote publishes a project that needs the vote of every node, and returns its date.
func (s scene) allVote(publisher *device, nodes []*device) time.Time {
	s.Helper()
	file := spins(6, 1, len(nodes))
	status := s.finish(s.publish(publisher, file), s.try(file), nodes...)
	if status.Ruled != 0 || status.Mismatched != 0 {
		s.Errorf("status is %+v", status)
	}
	return status.Created
}

func TestWrongClocksChangeNothing(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"tcp/0", "udp/0/quic-v1"} {
		t.Run(transport[:3], func(t *testing.T) {
			s, lab := newLab(t)
			listen, offsets := "--listen=/ip4/0.0.0.0/"+transport, []time.Duration{0, day, -month, since1970()}
			founder := s.on(lab.Public()).found("right", 1, listen)
			for _, wrongBy := range offsets[1:] {
				s.on(lab.Public()).withClock(wrongBy).join(wrongBy.String(), s.invite(founder), 1, listen)
			}
			nodes := s.mesh.Nodes
			check(t, localmesh.AwaitPeers(s.ctx, nodes, len(nodes)-1))
			for i, n := range nodes {
				if off := time.Until(s.allVote(n, nodes)) - offsets[i]; off.Abs() > time.Hour {
					t.Errorf("the clock of %s is %s from where the test set it", n.Name, off)
				}
			}
		})
	}
}

func TestSteppedClockChangesNothing(t *testing.T) {
	s, lab := newLab(t)
	founder := s.on(lab.Public()).found("right", 1)
	host := lab.Public()
	clock := s.on(host).withClock(day)
	stepped := clock.join("stepped", s.invite(founder), 1)
	check(t, founder.Restart(s.ctx, 1, "--trust", s.id(stepped)))
	nodes := s.mesh.Nodes
	check(t, localmesh.AwaitPeers(s.ctx, nodes, 1))

	t.Log("the clock steps forward and back in mid-project")
	first, want, hurry := s.dawdle(stepped, 100)
	for _, wrongBy := range []time.Duration{month, -month} {
		clock.set(wrongBy)
		s.awaitMore(founder, first, 2)
	}
	hurry()
	s.finish(first, want, nodes...)

	t.Log("the node restarts in 1970, at a new address, and a name still means its latest project")
	stepped.Kill()
	clock.set(since1970())
	host.Readdress()
	s.restart(stepped, 1)
	check(t, localmesh.AwaitPeers(s.ctx, nodes, 1))
	file := "name = 'dawdle'\n" + spins(4, 1, 2)
	second := s.publish(stepped, file)
	s.finish(second, s.try(file), nodes...)
	for _, n := range nodes {
		if got := s.status(n, "dawdle").ID; got != second {
			t.Errorf("on %s the name means %s, not %s", n.Name, got, second)
		}
	}
}

func TestWrongClocksMeetThroughARelay(t *testing.T) {
	s, lab := newLab(t)
	relay := s.on(lab.Public()).withClock(-month).found("relay", 0)
	for _, wrongBy := range []time.Duration{day, since1970()} {
		s.on(lab.NAT(netlab.RandomPorts).Host()).withClock(wrongBy).join(wrongBy.String(), s.invite(relay), 1)
	}
	hidden := s.mesh.Nodes[1:]
	check(t, localmesh.AwaitPeers(s.ctx, hidden, 2))
	if peers := s.run(hidden[0], "peers", "--json"); !strings.Contains(peers, "p2p-circuit") {
		t.Errorf("no peer is relayed: %s", peers)
	}
	s.allVote(hidden[1], hidden)
}

package e2e

import (
	"testing"

	"github.com/covey-mesh/covey/cmd/internal/netlab"
)

// newLab is newScene with a network of its own, in which nodes run with their default addresses.
func newLab(t *testing.T) (scene, *netlab.Lab) {
	return newScene(t), netlab.New(t)
}

// on chooses the host of the nodes that start from now on. A node restarts where it was.
func (s scene) on(h *netlab.Host) scene {
	s.mesh.Host = h
	return s
}

func (s scene) found(name string, cores int, flags ...string) *device {
	s.Helper()
	n, err := s.mesh.Found(s.ctx, name, cores, flags...)
	check(s, err)
	return n
}

func TestNodesWorkInTheLab(t *testing.T) {
	s, lab := newLab(t)
	publisher := s.on(lab.Public()).found("publisher", 0)
	volunteer := s.on(lab.NAT(netlab.KeepPorts).Host()).join("volunteer", s.invite(publisher), 1)
	file := spins(4, 1, 1)
	s.finish(s.publish(publisher, file), s.try(file), publisher, volunteer)
}

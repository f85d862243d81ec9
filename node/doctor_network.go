package node

import (
	"fmt"
	"slices"

	"github.com/covey-mesh/covey/mesh"
)

// network judges who can be reached. A founder that has met nobody is alone with good reason.
func (f *findings) network(r mesh.Reach, first bool) {
	var failed, relayed, reachable []string
	for _, failure := range r.Failures {
		failed = append(failed, fmt.Sprintf("%s at %v: %s", failure.ID, failure.Addrs[:min(len(failure.Addrs), 3)], failure.Reason))
	}
	for _, l := range r.Links {
		if l.Relay != "" {
			through := l.Relay.String()
			if i := slices.IndexFunc(r.Links, func(relay mesh.Link) bool { return relay.ID == l.Relay }); i >= 0 {
				through = r.Links[i].Name
			}
			relayed = append(relayed, fmt.Sprintf("%q, through %q", l.Name, through))
		}
		if l.Reachable {
			reachable = append(reachable, l.Name)
		}
	}

	connected := fmt.Sprintf("%d connected", len(r.Links))
	switch {
	case len(r.Links) > 0 && len(failed) > 0:
		f.add("members", LevelOK, listing(connected+"; these are off or out of reach:", failed), "")
	case len(r.Links) > 0:
		f.add("members", LevelOK, connected, "")
	case first && len(failed) == 0:
		f.add("members", LevelNote, "no other member is connected", "add one with `covey invite`")
	default:
		f.add("members", LevelProblem, listing("no other member is within reach", failed),
			"check that a member is running, and that no firewall is in the way; then start this node with --peer and an address from that member's `covey info`")
	}

	switch {
	case r.Scope == mesh.ThisDevice:
		f.add("reach", LevelNote, "this node listens only on loopback, so no other device can connect", "for other devices, "+loopbackAdvice)
	case r.Scope == mesh.Outside:
		f.add("reach", LevelOK, "outsiders can reach this node: "+r.Evidence, "")
	case len(reachable) > 0:
		f.add("reach", LevelOK, fmt.Sprintf("outsiders can reach the mesh through %q; as for this node, %s", reachable[0], r.Evidence), "")
	case r.Scope == mesh.Untried:
		f.add("reach", LevelNote, "outsiders may be able to reach this node: "+r.Evidence, "a member that joins from another network will show whether they can")
	default:
		f.add("reach", LevelNote, "no member is known that outsiders can reach, so the mesh works only on this network; as for this node, "+r.Evidence,
			"for devices elsewhere, "+reachableAdvice)
	}

	if len(relayed) > 0 {
		f.add("relays", LevelNote, listing("these connections are relayed, which is slower and needs the relay running:", relayed),
			"for direct ones, forward a port to either end and give it to --announce")
	}
	switch {
	case len(r.Mapped) > 0:
		f.add("mapping", LevelOK, fmt.Sprintf("the router forwards %v here", r.Mapped), "")
	case r.Scope == mesh.ThisNetwork:
		f.add("mapping", LevelNote, "no router has mapped a port to this node", "to be reachable yourself, turn on UPnP or NAT-PMP in the router, or forward a port")
	}
}

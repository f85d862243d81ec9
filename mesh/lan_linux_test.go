package mesh

import (
	"os"
	"os/exec"
	"testing"

	"github.com/covey-mesh/covey/ledger/record"
)

// The defaults use mDNS and port mapping, so this runs in a network namespace of its own.
func TestDefaultsFindNeighboursByMDNS(t *testing.T) {
	t.Parallel()
	const marker = "COVEY_TEST_IN_NAMESPACE"
	if os.Getenv(marker) != "" {
		a, b := start(t, Config{Identity: invited()}, manifest), start(t, Config{Identity: invited()})
		stranger := start(t, Config{Identity: record.Found(record.NewSecret(), record.NewSecret())})
		eventually(t, "the neighbour catches up", b.holds(1))
		if !a.sees(1)() || !stranger.sees(0)() {
			t.Errorf("members: %v and %v", a.Members(), stranger.Members())
		}
		return
	}
	const lan = "ip link set lo up && ip link add lan0 type veth peer name lan1 && " +
		"ip addr add 192.168.77.1/24 dev lan0 && ip link set lan0 up && ip link set lan1 up"
	inNamespace := func(script string) ([]byte, error) {
		cmd := exec.Command("unshare", "--net", "--map-root-user", "sh", "-c", script, os.Args[0])
		cmd.Env = append(os.Environ(), marker+"=1")
		return cmd.CombinedOutput()
	}
	if out, err := inNamespace(lan); err != nil && os.Getenv("CI") == "" {
		t.Skipf("needs unshare, ip, and the right to make a network namespace: %v: %s", err, out)
	}
	if out, err := inNamespace(lan + ` && exec "$0" -test.run '^` + t.Name() + `$'`); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

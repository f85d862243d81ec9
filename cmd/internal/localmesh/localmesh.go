// Package localmesh runs a mesh of real covey processes on loopback or in
// a lab's hosts, for the demo, the benchmark and the end-to-end tests.
package localmesh

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/covey-mesh/covey/app/client"
)

// Listen keeps a node from sending anything off the device.
const Listen = "/ip4/127.0.0.1/tcp/0"

const (
	// A node looks only for its 20 nearest members, so a large mesh is never fully connected.
	manyPeers   = 16
	gatherLimit = time.Minute
)

// Mesh is some nodes, with their data in a temporary folder. It is not safe for concurrent use.
type Mesh struct {
	// Nodes has the stopped ones too, in the order that they first started.
	Nodes []*Node
	// Env is added to the environment of the nodes that join from now on, and of their commands.
	Env []string
	// Host is where the nodes that join from now on run, with covey's default
	// --listen, and their commands too. If it is nil, they keep to loopback.
	Host Host
	// Binary is what the nodes that join from now on run.
	Binary string
	dir    string
}

// Node is a data folder, with the latest process to run in it and a client of that.
type Node struct {
	*Process
	*client.Client
	Name        string
	binary, dir string
	env         []string
	host        Host
}

// Build compiles covey into a folder. It must be called from within the module.
func Build(ctx context.Context, dir string) (binary string, err error) {
	cmd := exec.Command("go", "build", "-o", dir+string(filepath.Separator), "github.com/covey-mesh/covey/cmd/covey")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if _, err := Output(ctx, cmd); err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(dir, "covey"))
}

// New returns a mesh with no nodes yet. The caller must close it.
func New(binary string) (*Mesh, error) {
	dir, err := os.MkdirTemp("", "covey-mesh-")
	return &Mesh{Binary: binary, dir: dir}, err
}

// Close kills every node and deletes their data.
func (m *Mesh) Close() error {
	for _, n := range m.Nodes {
		n.Kill()
	}
	return os.RemoveAll(m.dir)
}

// Found starts the first node, with any further flags.
func (m *Mesh) Found(ctx context.Context, name string, cores int, flags ...string) (*Node, error) {
	return m.add(ctx, name, cores, "", append([]string{"node"}, flags...)...)
}

// Join starts another node, with any further flags.
func (m *Mesh) Join(ctx context.Context, name, ticket string, cores int, flags ...string) (*Node, error) {
	return m.add(ctx, name, cores, ticket, append([]string{"join", "-"}, flags...)...)
}

func (m *Mesh) add(ctx context.Context, name string, cores int, stdin string, args ...string) (*Node, error) {
	n := &Node{Name: name, binary: m.Binary, dir: filepath.Join(m.dir, strconv.Itoa(len(m.Nodes))), env: m.Env, host: m.Host}
	if err := n.start(ctx, cores, stdin, append(args, "--name", name)...); err != nil {
		return nil, err
	}
	m.Nodes = append(m.Nodes, n)
	return n, nil
}

// Gather starts a publisher with no cores, and one-core volunteers on separate
// invites. It returns once each is connected to the others, or to many of them.
func (m *Mesh) Gather(ctx context.Context, count int) (publisher *Node, volunteers []*Node, err error) {
	ctx, cancel := context.WithTimeout(ctx, gatherLimit)
	defer cancel()
	if publisher, err = m.Found(ctx, "publisher", 0); err != nil {
		return nil, nil, err
	}
	for i := range count {
		name := fmt.Sprintf("volunteer %d", i+1)
		tickets, err := publisher.Invite(ctx, client.Invitation{Name: name})
		if err != nil {
			return nil, nil, err
		}
		n, err := m.Join(ctx, name, tickets[0], 1)
		if err != nil {
			return nil, nil, err
		}
		volunteers = append(volunteers, n)
	}
	return publisher, volunteers, AwaitPeers(ctx, m.Nodes, min(count, manyPeers))
}

// Restart kills the node if it is running, and starts `covey node` in its folder, with any further flags.
func (n *Node) Restart(ctx context.Context, cores int, flags ...string) error {
	n.Kill()
	return n.start(ctx, cores, "", append([]string{"node"}, flags...)...)
}

// Dir returns the node's data folder.
func (n *Node) Dir() string { return n.dir }

// start returns once the node answers. If it fails, no process is left.
func (n *Node) start(ctx context.Context, cores int, stdin string, args ...string) error {
	if n.host == nil {
		args = append(args, "--listen", Listen)
	}
	cmd := n.command(append(args, "--api", "127.0.0.1:0", "--cores", strconv.Itoa(cores)))
	cmd.Stdin = strings.NewReader(stdin)
	p, err := Start(cmd)
	if err != nil {
		return err
	}
	n.Process = p
	err = Until(ctx, func() (bool, error) {
		if !p.Running() {
			return false, fmt.Errorf("%s ended as it started: %s", n.Name, strings.TrimSpace(p.Stderr()))
		}
		var notYet error
		n.Client, notYet = client.Open(n.dir)
		return notYet == nil, nil
	})
	if err == nil && n.host != nil {
		err = n.reachAPI()
	}
	if err != nil {
		p.Kill()
	}
	return err
}

func (n *Node) command(args []string) *exec.Cmd {
	command := exec.Command
	if n.host != nil {
		command = n.host.Command
	}
	cmd := command(n.binary, append(args, "--dir", n.dir)...)
	cmd.Env = n.Environ()
	return cmd
}

// Environ is the environment in which a covey command reaches this node.
func (n *Node) Environ() []string {
	return slices.Concat(os.Environ(), n.env, []string{"COVEY_DIR=" + n.dir})
}

// Run runs a covey command on the node's folder, as Output does.
func (n *Node) Run(ctx context.Context, args ...string) (string, error) {
	return Output(ctx, n.command(args))
}

// Output runs a command, and returns its standard output without the last line break.
func Output(ctx context.Context, cmd *exec.Cmd) (string, error) {
	var stdout strings.Builder
	cmd.Stdout = &stdout
	p, err := Start(cmd)
	if err == nil {
		err = p.Wait(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", cmd, err)
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}

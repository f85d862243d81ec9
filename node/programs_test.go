package node

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/ledger/record"
	"github.com/covey-mesh/covey/workpool/project"
)

func startWith(t *testing.T, c Config) *Node {
	c.Listen, c.Runner = []string{"/ip4/127.0.0.1/tcp/0"}, []string{os.Args[0], "honest"}
	n, err := Start(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { n.Close() })
	return n
}

func (n *Node) guest(t *testing.T) *Node {
	tickets, err := n.Invite(Invitation{Name: "guest", Count: 1})
	if err != nil {
		t.Fatal(err)
	}
	return startWith(t, Config{Dir: t.TempDir(), Ticket: tickets[0]})
}

// publishScript publishes tasks that a shell answers, with one in each block.
func (n *Node) publishScript(t *testing.T, tasks int, answer string) record.ID {
	if runtime.GOOS == "windows" {
		t.Skip("there is no sh")
	}
	file := fmt.Sprintf("command = ['sh', '-c', %q]\nblock_size = 1\nparams.i = { from = 1, to = %d }", "while read line; do "+answer+"; done", tasks)
	o, err := n.Publish(t.Context(), Submission{File: []byte(file)})
	if err != nil {
		t.Fatal(err)
	}
	id, _ := record.ParseID(o.ID)
	return id
}

// until returns a project's status once it passes a test.
func (n *Node) until(t *testing.T, id record.ID, passes func(project.Status) bool) (s project.Status) {
	t.Helper()
	await(t, "the project's status", func() bool {
		var err error
		s, err = n.Status(t.Context(), id.String())
		return err == nil && passes(s)
	})
	return s
}

func ended(s project.Status) bool { return s.State != project.Running }

// largeRuling stores a large output on the publisher's node, and returns a record of it that no node has.
func (n *Node) largeRuling(t *testing.T, id record.ID, block uint64) (*record.Record, record.Blob) {
	table := kernels.NewTable([]kernels.Field{{Name: "text", Type: kernels.Text}}, 1)
	table.Columns[0].Texts[0] = fmt.Sprint(block, strings.Repeat("x", 1<<20))
	data, large := project.PackBlock(table)
	if err := n.blobs.Put(id, large); err != nil {
		t.Fatal(err)
	}
	return n.sign(record.Outputs{{Block: block, Data: data}}.Revealed(record.Ruling, id)), record.BlobOf(large)
}

func TestRecordsWaitTheirTurnForLargeOutputs(t *testing.T) {
	const blocks = 2*maxFetches + 1
	publisher := start(t, "honest")
	id, guest := publisher.publishScript(t, blocks, "echo {}"), publisher.guest(t)
	guest.until(t, id, func(project.Status) bool { return true })
	var rulings []*record.Record
	for block := range uint64(blocks) {
		r, _ := publisher.largeRuling(t, id, block)
		rulings = append(rulings, r)
	}
	// They come just once, as in one pass of a catch-up.
	if _, err := (handler{guest}).Receive(t.Context(), rulings); err != nil {
		t.Fatal(err)
	}
	guest.until(t, id, ended)
}

func TestDamagedOutputIsFetchedAgain(t *testing.T) {
	publisher := start(t, "honest")
	id, guest := publisher.publishScript(t, 1, "echo {}"), publisher.guest(t)
	guest.until(t, id, func(project.Status) bool { return true })
	ruling, b := publisher.largeRuling(t, id, 0)
	path, err := guest.blobs.Get(t.Context(), id, b)
	if err != nil {
		t.Fatal(err)
	}
	if os.Remove(path); os.WriteFile(path, make([]byte, b.Size), 0o600) != nil {
		t.Fatal("cannot damage the file")
	}
	if _, err := (handler{publisher}).Receive(t.Context(), []*record.Record{ruling}); err != nil {
		t.Fatal(err)
	}
	publisher.deliver(t.Context(), ruling)
	guest.until(t, id, ended)
}

// A trial that is cut off after one run leaves a known answer that nothing has checked.
func TestPublisherThatCannotRepeatTheKnownAnswer(t *testing.T) {
	for later, want := range map[string]struct {
		state project.State
		why   string
	}{
		"$$": {project.Halted, "not deterministic"},
		"2":  {project.Running, "differs from the publisher's"}, // its software has changed, and others may yet finish
	} {
		c, changed := Config{Dir: t.TempDir()}, filepath.Join(t.TempDir(), "changed")
		n := startWith(t, c)
		id := n.publishScript(t, 2, fmt.Sprintf(`v=1; if [ -e '%s' ]; then v=%s; fi; echo "{\"v\": $v}"`, changed, later))
		if n.Close(); os.WriteFile(changed, nil, 0o600) != nil {
			t.Fatal("cannot change the kernel")
		}
		c.Cores = 1
		startWith(t, c).until(t, id, func(s project.Status) bool {
			return s.State == want.state && strings.Contains(s.WaitingFor, want.why) && s.Verified == 0
		})
	}
}

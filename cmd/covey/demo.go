package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image/png"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/cmd/internal/localmesh"
	"github.com/covey-mesh/covey/docs/examples"
	"github.com/covey-mesh/covey/workpool/project"
)

const (
	// The demo loses its publisher and one volunteer, and two must be left to verify each other.
	fewestDemoNodes = 4
	// More would spend a small device on talking to each other.
	mostDemoNodes = 16
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a whole mesh on this device, start to finish",
		Long: `Start real nodes on loopback and publish a survey of white dwarf collisions.
Then switch the publisher off, kill a volunteer in mid-work, and fetch the verified
results from a survivor. Writes whitedwarf.csv and whitedwarf.png, and leaves nothing else behind.`,
		Example: `  covey demo
  covey demo --nodes 8 -o survey`,
		Args: asInUse,
	}
	nodes := cmd.Flags().Int("nodes", fewestDemoNodes, "run `N` nodes, the publisher included")
	dir := cmd.Flags().StringP("output", "o", "covey-demo", "write to this `FOLDER`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case *nodes < fewestDemoNodes:
			return misuse("--nodes %d is fewer than %d: the demo needs a publisher, a volunteer to kill, and two to verify each other", *nodes, fewestDemoNodes)
		case *nodes > mostDemoNodes:
			return misuse("--nodes %d is more than %d: every node is a process on this device", *nodes, mostDemoNodes)
		case *dir == "":
			return misuse("-o is empty")
		}
		// No signal short of a kill may come between the demo and its cleaning up.
		signal.Ignore(syscall.SIGPIPE)
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		d := demo{ctx: ctx, began: time.Now()}
		if err := d.run(*nodes, *dir); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		return nil
	}
	return cmd
}

type demo struct {
	ctx   context.Context
	began time.Time
}

func (d *demo) say(format string, args ...any) {
	note("%5.1f s  %s", time.Since(d.began).Seconds(), fmt.Sprintf(format, args...))
}

func (d *demo) run(nodes int, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot make folder %s: %w", dir, withoutPath(err))
	}
	table, picture := output{path: filepath.Join(dir, "whitedwarf.csv")}, output{path: filepath.Join(dir, "whitedwarf.png")}
	for _, o := range []*output{&table, &picture} {
		if err := o.open(); err != nil {
			return o.cannotWrite(err)
		}
	}
	csv, err := d.survey(nodes)
	if err != nil {
		return err
	}
	plane, err := readPlane(bytes.NewReader(csv))
	if err != nil {
		return err
	}
	for _, r := range regions {
		d.say("%8s %s: %s", number(uint64(plane.count(r.outcome))), r.outcome, r.meaning)
	}
	drawn, err := plane.picture()
	if err != nil {
		return err
	}
	if err := table.write(d.ctx, func(_ context.Context, w io.Writer) error { _, err := w.Write(csv); return err }); err != nil {
		return err
	}
	if err := picture.write(d.ctx, func(_ context.Context, w io.Writer) error { return png.Encode(w, drawn) }); err != nil {
		return err
	}
	d.say("Stopped every node. Wrote %s and %s.", table.path, picture.path)
	return nil
}

// survey runs the mesh through its mishaps, and returns the results as CSV.
func (d *demo) survey(nodes int) (csv []byte, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	mesh, err := localmesh.New(self)
	if err != nil {
		return nil, fmt.Errorf("cannot make the nodes' data folders: %w", err)
	}
	defer func() { err = errors.Join(err, mesh.Close()) }()
	publisher, volunteers, err := mesh.Gather(d.ctx, nodes-1)
	if err != nil {
		return nil, err
	}
	d.say("Started a publisher and %d volunteers: separate processes, connected on loopback.", len(volunteers))

	p, err := publisher.Publish(d.ctx, []byte(examples.WhiteDwarf))
	if err != nil {
		return nil, err
	}
	d.say("Published %q: %s in %s, each for two volunteers to compute.", p.Name, counted(p.Tasks, "task"), counted(p.Blocks, "block"))
	if _, err := volunteers[0].Await(d.ctx, p.ID, func(project.Status) bool { return true }); err != nil {
		return nil, err
	}
	publisher.Kill()
	d.say("Switched the publisher off.")

	victim, s, err := localmesh.AwaitLease(d.ctx, volunteers, p.ID, 1)
	if err != nil {
		return nil, err
	}
	victim.Kill()
	d.say("Killed %s, which held leases on %s. The others take them over.", victim.Name, counted(s.Leased, "block"))

	survivors := slices.DeleteFunc(volunteers, func(n *localmesh.Node) bool { return n == victim })
	if err := d.finish(survivors, p.ID); err != nil {
		return nil, err
	}
	stream, err := survivors[0].Results(d.ctx, p.ID, client.ResultsOptions{})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	if csv, err = io.ReadAll(stream); err == nil {
		d.say("Fetched the results from %s, at %s.", survivors[0].Name, survivors[0].URL)
	}
	return csv, err
}

// finish waits until the survivors all have the whole project, under one digest.
func (d *demo) finish(survivors []*localmesh.Node, id string) error {
	var s project.Status
	quarters := uint64(0)
	for i, n := range survivors {
		digest := s.Digest
		var err error
		s, err = n.Await(d.ctx, id, func(s project.Status) bool {
			if now := 4 * s.Verified / s.Blocks; now > quarters {
				quarters = now
				d.say("%s of %s verified.", number(s.Verified), counted(s.Blocks, "block"))
			}
			return s.State != project.Running
		})
		if err != nil {
			return err
		}
		if s.State != project.Complete || i > 0 && s.Digest != digest {
			return fmt.Errorf("the survivors disagree: on %s the project is %s with digest %q, and before it the digest was %q", n.Name, s.State, s.Digest, digest)
		}
	}
	d.say("The %d survivors report one digest: %s", len(survivors), s.Digest)
	return nil
}

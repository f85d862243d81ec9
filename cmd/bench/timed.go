package main

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

// runLimit ends an experiment that is stuck.
const runLimit = 3 * time.Minute

// trial is a fresh mesh: a publisher with no cores, and one-core volunteers on separate invites.
type trial struct {
	*bench
	ctx        context.Context
	mesh       *localmesh.Mesh
	publisher  *localmesh.Node
	volunteers []*localmesh.Node
}

func (b *bench) withMesh(volunteers int, experiment func(*trial) ([]float64, error)) (samples []float64, err error) {
	ctx, cancel := context.WithTimeout(b.ctx, runLimit)
	defer cancel()
	mesh, err := localmesh.New(b.binary)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, mesh.Close()) }()
	// Each node has a compile cache in its data folder. This is the command line's.
	const variable = "XDG_CACHE_HOME"
	cache := filepath.Join(b.scratch, "cache")
	defer os.RemoveAll(cache)
	defer os.Setenv(variable, os.Getenv(variable))
	if err := os.Setenv(variable, cache); err != nil {
		return nil, err
	}
	t := &trial{bench: b, ctx: ctx, mesh: mesh}
	if t.publisher, t.volunteers, err = mesh.Gather(ctx, volunteers); err != nil {
		return nil, err
	}
	return experiment(t)
}

// join gives a mesh that has no volunteers some with other cores or flags.
func (t *trial) join(count, cores int, flags ...string) error {
	tickets, err := t.publisher.Invite(t.ctx, client.Invitation{Count: count})
	if err != nil {
		return err
	}
	for i, ticket := range tickets {
		n, err := t.mesh.Join(t.ctx, fmt.Sprintf("volunteer %d", i+1), ticket, cores, flags...)
		if err != nil {
			return err
		}
		t.volunteers = append(t.volunteers, n)
	}
	return localmesh.AwaitPeers(t.ctx, t.mesh.Nodes, count)
}

// workload is a project, and the results that it must give.
type workload struct {
	file  string
	tasks int
	// column is the output that is checked against want.
	column string
	want   func(task int) float64
}

// publish times `covey publish`.
func (t *trial) publish(project string, flags ...string) (id string, began time.Time, err error) {
	path, err := t.file(project)
	if err != nil {
		return "", began, err
	}
	began = time.Now()
	id, err = t.publisher.Run(t.ctx, append([]string{"publish", path}, flags...)...)
	return id, began, err
}

// finish returns the seconds from began until `covey results` has written its
// file and exited. It then checks the file.
func (t *trial) finish(w workload, id string, began time.Time) (float64, error) {
	path := filepath.Join(t.scratch, "results.csv")
	defer os.Remove(path)
	if _, err := t.publisher.Run(t.ctx, "results", id, "--wait", "-o", path); err != nil {
		return 0, err
	}
	seconds := time.Since(began).Seconds()
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return seconds, w.check(f)
}

func (t *trial) complete(w workload) (id string, seconds float64, err error) {
	id, began, err := t.publish(w.file)
	if err == nil {
		seconds, err = t.finish(w, id, began)
	}
	return id, seconds, err
}

// check refuses results that are wrong, missing or out of order.
func (w workload) check(results io.Reader) error {
	r := csv.NewReader(results)
	r.ReuseRecord = true
	header, err := r.Read()
	column := slices.Index(header, w.column)
	if column < 0 {
		return errors.Join(fmt.Errorf("the results have no column %q", w.column), err)
	}
	for task := range w.tasks {
		line, err := r.Read()
		if err != nil {
			return fmt.Errorf("the results end at task %d of %d: %w", task, w.tasks, err)
		}
		if got, err := strconv.ParseFloat(line[column], 64); err != nil || got != w.want(task) || line[0] != strconv.Itoa(task) {
			return fmt.Errorf("task %d should give %v, and its line is %q", task, w.want(task), line)
		}
	}
	if _, err := r.Read(); err != io.EOF {
		return fmt.Errorf("the results go on past task %d", w.tasks-1)
	}
	return nil
}

// pause lets time pass where that is the experiment.
func (t *trial) pause(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-t.ctx.Done():
		return t.ctx.Err()
	}
}

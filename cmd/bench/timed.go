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

	"github.com/covey-mesh/covey/cmd/internal/localmesh"
)

// runLimit ends an experiment that is stuck.
const runLimit = 3 * time.Minute

// trial is a fresh mesh: a publisher with no cores, and one-core volunteers on separate invites.
type trial struct {
	*bench
	ctx        context.Context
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
	t := &trial{bench: b, ctx: ctx}
	if t.publisher, t.volunteers, err = mesh.Gather(ctx, volunteers); err != nil {
		return nil, err
	}
	return experiment(t)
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
func (t *trial) publish(project string) (id string, began time.Time, err error) {
	path, err := t.file(project)
	if err != nil {
		return "", began, err
	}
	began = time.Now()
	id, err = t.publisher.Run(t.ctx, "publish", path)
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

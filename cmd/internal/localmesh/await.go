package localmesh

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/workpool/project"
)

// Until asks again and again, until the answer is yes or an error.
func Until(ctx context.Context, holds func() (bool, error)) error {
	for wait := time.Millisecond; ; wait = min(2*wait, 25*time.Millisecond) {
		if yes, err := holds(); yes || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}

// Await returns the project's status, once the node has it and it meets a condition.
func (n *Node) Await(ctx context.Context, id string, holds func(project.Status) bool) (last project.Status, err error) {
	err = Until(ctx, func() (bool, error) {
		status, err := n.Status(ctx, id)
		if p, ok := errors.AsType[*client.Problem](err); ok && p.Status == http.StatusNotFound {
			return false, nil
		} else if err != nil {
			return false, err
		}
		last = status
		return holds(status), nil
	})
	if err != nil {
		return last, fmt.Errorf("waiting on %s: %w; its last status was %+v", n.Name, err, last)
	}
	return last, nil
}

func (n *Node) awaitInfo(ctx context.Context, what string, holds func(client.Info) bool) error {
	err := Until(ctx, func() (bool, error) {
		info, err := n.Info(ctx)
		return holds(info), err
	})
	if err != nil {
		return fmt.Errorf("waiting for %s to %s: %w", n.Name, what, err)
	}
	return nil
}

// AwaitIdle returns once the node is computing nothing.
func (n *Node) AwaitIdle(ctx context.Context) error {
	return n.awaitInfo(ctx, "stop computing", func(info client.Info) bool { return info.State == "idle" })
}

// AwaitPeers returns once each node is connected to so many others.
func AwaitPeers(ctx context.Context, nodes []*Node, count int) error {
	for _, n := range nodes {
		if err := n.awaitInfo(ctx, "find the others", func(info client.Info) bool { return info.Peers >= count }); err != nil {
			return err
		}
	}
	return nil
}

// AwaitLease returns a node that holds leases and has so many verified blocks, with its status.
func AwaitLease(ctx context.Context, nodes []*Node, id string, verified uint64) (holder *Node, status project.Status, err error) {
	err = Until(ctx, func() (bool, error) {
		for _, holder = range nodes {
			if status, err = holder.Await(ctx, id, func(project.Status) bool { return true }); err != nil {
				return false, err
			} else if status.State != project.Running {
				return false, fmt.Errorf("the project was %s before a volunteer was seen to hold a lease", status.State)
			} else if status.Leased > 0 && status.Verified >= verified {
				return true, nil
			}
		}
		return false, nil
	})
	return holder, status, err
}

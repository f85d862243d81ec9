package app

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/sse"

	"github.com/covey-mesh/covey/workpool/project"
)

const (
	// eventGap is the least time between two events for one project.
	eventGap = 250 * time.Millisecond
	// eventPoll catches what changes with no new record: devices, leases, waiting_for.
	eventPoll = time.Second
	keepAlive = 15 * time.Second
)

// removal says that a project has left this node.
type removal struct {
	ID string `json:"id"`
}

func (s *server) eventsRoute(api huma.API) {
	op := operation(http.MethodGet, "/events", "events", "Follow every project's status as it changes")
	sse.Register(api, op, map[string]any{"project": project.Status{}, "removed": removal{}},
		func(ctx context.Context, _ *struct{}, send sse.Sender) {
			_ = s.follow(ctx, send) // the caller or the node is gone
		})
}

// follow sends each project's status, and then every change.
func (s *server) follow(ctx context.Context, send sse.Sender) error {
	var told map[string]project.Status
	var spoke time.Time
	for ctx.Err() == nil {
		changed, err := s.node.Changed(ctx)
		if err != nil {
			return err
		}
		all, err := s.node.Projects(ctx)
		if err != nil {
			return err
		}
		var news []sse.Message
		if news, told = changes(told, all); len(news) == 0 && time.Since(spoke) >= keepAlive {
			news = []sse.Message{{Comment: "keep-alive"}}
		}
		for _, m := range news {
			if err := send(m); err != nil {
				return err
			}
			spoke = time.Now()
		}
		pause(ctx, eventGap, nil)
		pause(ctx, eventPoll-eventGap, changed)
	}
	return ctx.Err()
}

func pause(ctx context.Context, limit time.Duration, early <-chan struct{}) {
	select {
	case <-time.After(limit):
	case <-early:
	case <-ctx.Done():
	}
}

func changes(before map[string]project.Status, all []project.Status) (news []sse.Message, now map[string]project.Status) {
	now = make(map[string]project.Status, len(all))
	for _, status := range all {
		if now[status.ID] = status; before[status.ID] != status {
			news = append(news, sse.Message{Data: status})
		}
	}
	for id := range before {
		if _, kept := now[id]; !kept {
			news = append(news, sse.Message{Data: removal{id}})
		}
	}
	return news, now
}

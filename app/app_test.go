package app

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/workpool/project"
)

func TestNewNode(t *testing.T) {
	s := serve(t, 0)
	info, err := s.Info(t.Context())
	check(t, err)
	equal(t, client.Address{URL: info.API, Token: info.Token}, s.Address)
	equal(t, info.Name+" "+info.State, "tester idle")
	equal(t, strings.HasSuffix(info.Addrs[0], "/p2p/"+info.ID), true)
	equal(t, s.get("/api/v1/peers"), "[]\n")
	equal(t, s.get("/api/v1/projects"), "[]\n")
	kernels := s.get("/api/v1/kernels")
	equal(t, strings.Contains(kernels, `"name":"whitedwarf"`), true)
	equal(t, strings.Contains(kernels, ":null"), false)

	tickets, err := s.Invite(t.Context(), client.Invitation{Name: "Ada", Count: 2})
	check(t, err)
	equal(t, len(tickets) == 2 && tickets[0] != tickets[1], true)
	equal(t, strings.Count(s.read(s.request("POST", "/api/v1/invites", nil), http.StatusCreated), `"covey1`), 1)
}

func TestFromFileToResults(t *testing.T) {
	s := serve(t, 1)
	// The type is the one that curl --data-binary sends.
	r := s.request("POST", "/api/v1/projects", strings.NewReader(smallProject), "Content-Type", "application/x-www-form-urlencoded")
	outcome := client.Outcome{Delivered: true}
	check(t, json.Unmarshal([]byte(s.read(r, http.StatusCreated)), &outcome))
	equal(t, outcome.Delivered, false)

	path := "/api/v1/projects/" + outcome.ID + "/results"
	for _, query := range []string{"?wait=1", "?wait=true", "?format=&wait=&partial=", ""} {
		equal(t, s.get(path+query), smallResults)
	}
	equal(t, strings.HasPrefix(s.get(path+"?format=jsonl"), `{"task":0,"input":{"a":1,"b":10},"output":{"sum":11}}`), true)
	r = s.request("GET", path+"?format=parquet", nil)
	equal(t, r.Header.Get("Content-Type"), "application/vnd.apache.parquet")
	equal(t, strings.HasSuffix(s.read(r, http.StatusOK), "PAR1"), true)

	status, err := s.Status(t.Context(), outcome.ID[:20])
	check(t, err)
	equal(t, status.State == project.Complete && status.Ruled == 2 && status.Digest != "", true)
	metrics := s.get("/metrics")
	for _, want := range []string{"\ncovey_blocks_computed_total 4\n", "\ncovey_peers 0\n", `covey_projects{state="complete"} 1`, "\ngo_goroutines "} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %q", want)
		}
	}
}

func TestAnyNameIsAPath(t *testing.T) {
	s := serve(t, 0)
	for _, name := range []string{"a/b", "a/results", "..", ".", "a//b/", "two words", "50% + 1?#", "naïve.toml"} {
		id := s.publish("name='" + name + "'").ID
		status, err := s.Status(t.Context(), name)
		if err != nil || status.ID != id {
			t.Errorf("%q: got project %q, %v", name, status.ID, err)
		}
	}
}

func TestCancelAndRemove(t *testing.T) {
	s := serve(t, 0)
	s.publish()
	outcome, err := s.Cancel(t.Context(), "small")
	check(t, err)
	equal(t, outcome.State, project.Cancelled)
	s.problem(s.request("GET", "/api/v1/projects/small/results?wait=1", nil), http.StatusConflict, "cancelled")
	partial, err := s.Results(t.Context(), "small", client.ResultsOptions{Partial: true})
	check(t, err)
	equal(t, partial.State, project.Cancelled)
	check(t, partial.Close())

	status, err := s.Remove(t.Context(), "small")
	check(t, err)
	s.problem(s.request("GET", "/api/v1/projects/"+status.ID, nil), http.StatusNotFound, "removed")
}

func TestBrokenResultsAreAnError(t *testing.T) {
	s := serve(t, 1)
	// Far more than the sockets hold, so that neither stream is over when it is cut.
	s.publish("b={from=1, to=1000000, step=1}", "block_size=20000", "verify.quorum=1")
	open := func() io.Reader {
		r, err := s.Results(t.Context(), "small", client.ResultsOptions{Format: "jsonl", Wait: true})
		check(t, err)
		t.Cleanup(func() { r.Close() })
		return r
	}
	broken := func(r io.Reader) {
		if n, err := io.Copy(io.Discard, r); err == nil || !strings.Contains(err.Error(), "broke off") {
			t.Errorf("read %d bytes, and got %v", n, err)
		}
	}
	read, unread := open(), open()
	_, err := s.Remove(t.Context(), "small")
	check(t, err)
	broken(read)
	s.stop()
	broken(unread)
}

func TestEvents(t *testing.T) {
	s := serve(t, 0)
	id := s.publish().ID
	r := s.request("GET", "/api/v1/events", nil)
	equal(t, r.Header.Get("Content-Type"), "text/event-stream")
	lines := bufio.NewScanner(r.Body)
	await := func(event, mention string) {
		t.Helper()
		for previous := ""; lines.Scan(); previous = lines.Text() {
			if data := lines.Text(); previous == "event: "+event && strings.HasPrefix(data, `data: {"id":"`+id) && strings.Contains(data, mention) {
				return
			}
		}
		t.Fatalf("no %s event with %s", event, mention)
	}
	await("project", `"state":"running"`)
	_, err := s.Cancel(t.Context(), id)
	check(t, err)
	await("project", `"state":"cancelled"`)
	_, err = s.Remove(t.Context(), id)
	check(t, err)
	await("removed", "")

	s.stop()
	rest, _ := io.ReadAll(r.Body)
	equal(t, strings.TrimSpace(string(rest)), "")
}

func TestOnlyChangesAreEvents(t *testing.T) {
	all := []project.Status{{ID: "a"}, {ID: "b"}}
	news, told := changes(nil, all)
	equal(t, len(news), 2)
	all[1].Verified++
	news, _ = changes(told, all)
	equal(t, len(news) == 1 && news[0].Data == all[1], true)
}

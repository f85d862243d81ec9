package app

import (
	"net/http"
	"testing"
	"time"
)

func TestStreamsBeyondTheLimitAreRefused(t *testing.T) {
	s := serve(t, 0)
	var last *http.Response
	for range maxStreams {
		last = s.request(http.MethodGet, "/api/v1/events", nil)
		equal(t, last.StatusCode, http.StatusOK)
	}
	s.problem(s.request(http.MethodGet, "/api/v1/events", nil), http.StatusTooManyRequests, "close one")
	s.get("/api/v1/node")
	last.Body.Close()
	for deadline := time.Now().Add(time.Minute); s.request(http.MethodGet, "/api/v1/events", nil).StatusCode != http.StatusOK; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a closed stream still counts")
		}
	}
}

func TestACallerWithoutTheTokenKeepsNoConnection(t *testing.T) {
	s := serve(t, 0)
	r, err := http.Get(s.URL + "/")
	check(t, err)
	defer r.Body.Close()
	equal(t, r.Close, true)
}

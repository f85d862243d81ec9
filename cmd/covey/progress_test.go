package main

import (
	"testing"
	"time"
)

func TestTimeLeftFollowsThePace(t *testing.T) {
	var p progress
	left := func(second int, done uint64) string {
		seconds, known := p.timeLeft(mark{time.Unix(int64(second), 0), done}, 10_000)
		if !known {
			return "unknown"
		}
		return roughly(seconds)
	}
	want := func(got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	// What was done before the bar appeared says nothing of the pace.
	want(left(0, 1000), "unknown")
	want(left(1, 1000), "unknown")
	want(left(100, 1100), "2.5 h")
	for second := 101; second < 200; second++ {
		left(second, uint64(1100+10*(second-100)))
	}
	want(left(200, 2100), "13 min")
}

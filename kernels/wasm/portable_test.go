package wasm

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels/internal/gotest"
)

// trip is a job for another processor, and what became of it there.
type trip struct {
	Module []byte
	// Chain is resumed from, and replaced by a later one.
	Chain          [][]byte
	Fresh, Resumed string
}

const tripsVariable = "COVEY_TEST_TRIPS"

func saveTrips(t *testing.T, path string, trips map[string]*trip) {
	var data bytes.Buffer
	check(t, gob.NewEncoder(&data).Encode(trips))
	check(t, os.WriteFile(path, data.Bytes(), 0o600))
}

func loadTrips(t *testing.T, path string) (trips map[string]*trip) {
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, gob.NewDecoder(bytes.NewReader(data)).Decode(&trips))
	return trips
}

const shortTasks = "4 2000 100 1\n8 30000 1 2\n"

func outcome(t *testing.T, m *Module, s *gotest.Chains) string {
	return fmt.Sprint(stepped(t, m, shortTasks, s))
}

// TestTrips is the emulated side of the next test.
func TestTrips(t *testing.T) {
	path := os.Getenv(tripsVariable)
	if path == "" {
		t.Skip("runs only under emulation")
	}
	trips := loadTrips(t, path)
	for _, trip := range trips {
		m, resumed := open(t, write(t, string(trip.Module)), testLimits), &gotest.Chains{Chain: trip.Chain}
		trip.Fresh, trip.Resumed = outcome(t, m, nil), outcome(t, m, resumed)
		if trip.Chain != nil {
			trip.Chain = resumed.History[2]
		}
	}
	saveTrips(t, path, trips)
}

// On 32-bit ARM, wazero interprets.
func TestTheSameBitsOnARM(t *testing.T) {
	gotest.Watch(t, filepath.Join(gotest.Root(t), "kernels/wasm/testdata"))
	for arch, guests := range map[string][]string{"arm64": steppers, "arm": {"steps.c"}} {
		t.Run(arch, func(t *testing.T) {
			trips, here := map[string]*trip{}, map[string]*Module{}
			add := func(name, path string) {
				binary, err := os.ReadFile(path)
				check(t, err)
				trips[name], here[name] = &trip{Module: binary}, open(t, path, testLimits)
			}
			for text := range failures {
				add(text, assemble(t, text))
			}
			for _, name := range guests {
				add(name, build(t, name))
				saved := &gotest.Chains{}
				outcome(t, here[name], saved)
				trips[name].Chain = saved.History[5]
			}
			path := write(t, "")
			saveTrips(t, path, trips)
			t.Setenv(tripsVariable, path)
			gotest.Emulated(t, ".", arch, "-count=1", "-run=^TestTrips$", ".")
			for name, trip := range loadTrips(t, path) {
				want := outcome(t, here[name], nil)
				after := func(steps string) string { return strings.Replace(want, "\n12 ", "\n"+steps+" ", 1) }
				if back := outcome(t, here[name], &gotest.Chains{Chain: trip.Chain}); trip.Fresh != want || trip.Resumed != after("6") || back != after("3") {
					t.Errorf("%s\nhere: %q\nthere: %q\nresumed there: %q\nresumed here again: %q", name, want, trip.Fresh, trip.Resumed, back)
				}
			}
		})
	}
}

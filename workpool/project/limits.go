package project

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/covey-mesh/covey/kernels"
)

const (
	day          = 24 * time.Hour
	shortestTime = 100 * time.Millisecond
	longestTime  = 30 * day
	// maxOutput leaves a block of one task room for its columns' names.
	maxOutput  = kernels.MaxBlockOutput - 8<<20
	maxRetries = 10
)

// bounds returns what the limit of that name must be, or "" if it is so.
func bounds(name string, l *kernels.Limits, module bool) string {
	timely := func(d time.Duration) bool { return d >= shortestTime && d <= longestTime }
	switch {
	case name == "time" && !timely(l.Time):
		return `from "0.1s" to "30 days"`
	case name == "checkpoint" && l.Checkpoint != 0 && !timely(l.Checkpoint):
		return `from "0.1s" to "30 days", or false`
	case name == "memory" && module && (l.Memory < 1e6 || l.Memory > 4<<30):
		return `from "1MB" to "4GiB" for WebAssembly`
	case name == "memory" && (l.Memory < 1e6 || l.Memory > 1<<40):
		return `from "1MB" to "1TiB"`
	case name == "output" && (l.Output < 100 || l.Output > maxOutput):
		return fmt.Sprintf(`from "100B" to "%dMiB"`, maxOutput>>20)
	case name == "retries" && (l.Retries < 0 || l.Retries > maxRetries):
		return fmt.Sprintf("from 0 to %d", maxRetries)
	}
	return ""
}

func checkLimits(l *kernels.Limits, module bool) error {
	for _, name := range limitKeys.known {
		if wanted := bounds(name, l, module); wanted != "" {
			return fmt.Errorf("its limit %q is not %s", name, wanted)
		}
	}
	return nil
}

func (p *parser) readLimits(table *value) (err error) {
	if err := limitKeys.check(table); err != nil {
		return err
	}
	for _, v := range table.children {
		if v.name == "keep_going" {
			p.m.KeepGoing, err = v.asBool()
		} else if err = p.needProgram(v); err == nil {
			err = readLimit(v, &p.m.Program.Run)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readLimit(v *value, run *kernels.Program) (err error) {
	switch l := &run.Limits; v.name {
	case "time":
		l.Time, err = v.asDuration()
	case "checkpoint":
		if l.Checkpoint = 0; v.text != "false" {
			l.Checkpoint, err = v.asDuration()
		}
	case "memory":
		l.Memory, err = v.asBytes()
	case "output":
		l.Output, err = v.asBytes()
	case "retries":
		var n int64
		n, err = v.asInt()
		l.Retries = int(max(-1, min(n, maxRetries+1)))
	}
	if wanted := bounds(v.name, &run.Limits, run.Command == nil); err == nil && wanted != "" {
		err = v.errorf("must be %s, not %s", wanted, quote(v.text))
	}
	return err
}

// asDuration reads seconds, or numbers with units such as "90s", "2 h" and "1h 30min".
func (v *value) asDuration() (time.Duration, error) {
	units := map[string]time.Duration{
		"ms": time.Millisecond, "s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute,
		"minute": time.Minute, "h": time.Hour, "hr": time.Hour, "hour": time.Hour, "d": day, "day": day,
	}
	rest := strings.ToLower(strings.ReplaceAll(v.text, " ", ""))
	if seconds, err := v.asFloat(); err == nil {
		rest = strconv.FormatFloat(seconds, 'f', -1, 64) + "s"
	}
	for total := 0.0; ; {
		fromUnit := strings.TrimLeft(rest, "0123456789.")
		next := strings.TrimLeftFunc(fromUnit, unicode.IsLetter)
		name := fromUnit[:len(fromUnit)-len(next)]
		if len(name) > 2 {
			name = strings.TrimSuffix(name, "s")
		}
		count, err := strconv.ParseFloat(rest[:len(rest)-len(fromUnit)], 64)
		if err != nil || units[name] == 0 {
			return 0, v.wrongType(`a time such as "90s", "1.5 min" or "2 h"`)
		}
		total += math.Round(count * float64(units[name]))
		if rest = next; rest == "" {
			return time.Duration(min(total, float64(2*longestTime))), nil
		}
	}
}

// asBytes reads a count of bytes, or a size such as "512MB" or "1 GiB".
func (v *value) asBytes() (int64, error) {
	if v.kind == unstable.Integer || v.kind == unstable.Float {
		return v.asInt()
	}
	// The library would drop a decimal comma.
	n, err := humanize.ParseBytes(v.text)
	if err != nil || strings.Contains(v.text, ",") {
		return 0, v.wrongType(`a size such as "512MB" or "1.5GiB"`)
	}
	return int64(min(n, math.MaxInt64)), nil
}

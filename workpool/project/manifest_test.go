package project

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
)

// Stored projects rely on these bytes and bits, on every device and in every release.
func TestFormatIsFixed(t *testing.T) {
	m := parse(t, starFile+"velocity = {from=1.1e7, to=9e9, count=997, log=true}\nseed = {from=1, to=2}", "density={from=-0.7, to=3.14159, count=101}")
	inputs := m.Grid(0, m.Tasks())
	got := fmt.Sprintf("%.8x %.8x", sha256.Sum256(m.Encode()), sha256.Sum256(inputs.Encode(nil, 0, inputs.Rows)))
	if want := "47d2d3241cc7685b 2a426080c059932b"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDecodedManifestGivesTheSameTasks(t *testing.T) {
	m := parse(t, survey, "seed={from=3, to=9, step=3}", "density={from=0, to=1, step=0.1}", "coulomb=[true, false]")
	decoded := must(DecodeManifest(m.Encode()))
	if !reflect.DeepEqual(decoded.Grid(0, decoded.Tasks()), m.Grid(0, m.Tasks())) {
		t.Error("the tasks differ")
	}
}

func TestDecodeRefuses(t *testing.T) {
	for name, spoil := range map[string]func(m *Manifest){
		"no block size":    func(m *Manifest) { m.BlockSize = 0 },
		"huge block":       func(m *Manifest) { m.BlockSize = MaxBlockTasks + 1 },
		"no quorum":        func(m *Manifest) { m.Quorum = 0 },
		"escape in name":   func(m *Manifest) { m.Name = "\x1b[2J" },
		"long description": func(m *Manifest) { m.Description = strings.Repeat("a", maxDescription+1) },
		"no outputs":       func(m *Manifest) { m.Outputs = nil },
		"reserved output":  func(m *Manifest) { m.Outputs[0].Name = "error" },
		"repeated name":    func(m *Manifest) { m.Params[0].Name = "density" },
		"wrong count":      func(m *Manifest) { m.Params[0].Count++ },
		"wrong type":       func(m *Manifest) { m.Params[0].Type = kernels.Bool },
		"backward":         func(m *Manifest) { m.Params[0].Kind = Linear },
		"NaN":              func(m *Manifest) { m.Params[1].Floats[0] = math.NaN() },
		"range of text":    func(m *Manifest) { m.Params[2].Kind = Linear },
		"through zero":     func(m *Manifest) { m.Params[3].Floats[0] = -1 },
		"one end":          func(m *Manifest) { m.Params[3].Count = 1 },
		"overflow":         func(m *Manifest) { m.Params[3].Count = 1 << 62 },
	} {
		m := parse(t, survey)
		spoil(m)
		if _, err := DecodeManifest(m.Encode()); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
	longHead := parse(t, survey).Encode()
	longHead = append([]byte{0xb8, longHead[0] & 0x1f}, longHead[1:]...)
	if _, err := DecodeManifest(longHead); err == nil || !strings.Contains(err.Error(), "deterministic") {
		t.Errorf("a second encoding gave %v", err)
	}
}

func TestDecodeNamesALaterRelease(t *testing.T) {
	m := parse(t, survey)
	newKey := append(m.Encode(), 23, 1)
	newKey[0]++
	m.Params[0].Kind = 9
	for _, data := range [][]byte{newKey, m.Encode()} {
		if _, err := DecodeManifest(data); !errors.Is(err, ErrTooNew) {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzDecodeManifest(f *testing.F) {
	f.Add(parse(f, survey, "seed={from=1,to=9}", "density={from=-1,to=2,count=1e9}").Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := DecodeManifest(data); err == nil {
			from, to := m.BlockTasks(m.Blocks() - 1)
			if from >= to || to != m.Tasks() || m.Grid(to/2, to/2+1).Rows != 1 {
				t.Errorf("the last block is %d to %d of %d", from, to, m.Tasks())
			}
		}
	})
}

func TestMapCountsLikeAnOdometer(t *testing.T) {
	m := parse(t, sumFile+"a = {from=0, to=999999999999}\nb = [0, 1, 2]\nc = 0\nd = {from=0, to=6}")
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		from := random.Uint64N(m.Tasks() - 100)
		in := m.Grid(from, from+random.Uint64N(100))
		for row := range in.Rows {
			task := int64(from) + int64(row)
			for i, want := range []int64{task / 21, task / 7 % 3, 0, task % 7} {
				if got := in.Columns[i].Ints[row]; got != want {
					t.Fatalf("task %d has %s = %d, want %d", task, in.Columns[i].Name, got, want)
				}
			}
		}
	}
}

func TestBlocks(t *testing.T) {
	m := parse(t, survey, "block_size=5")
	for block, want := range map[uint64][2]uint64{0: {0, 5}, 2: {10, 12}, 3: {12, 12}, math.MaxUint64: {12, 12}} {
		if from, to := m.BlockTasks(block); [2]uint64{from, to} != want || m.Blocks() != 3 {
			t.Errorf("block %d of %d is %d to %d, want %v", block, m.Blocks(), from, to, want)
		}
	}
	for taskBytes, want := range map[int]uint64{1: MaxBlockTasks, 1 << 20: 7, 1 << 30: 1} {
		if size := MaxBlockSize(&kernels.Kernel{TaskBytes: taskBytes}); size != want {
			t.Errorf("a block holds %d tasks of %d bytes, want %d", size, taskBytes, want)
		}
	}
}

func BenchmarkInputs(b *testing.B) {
	for name, params := range map[string]string{
		"grid":   "a={from=1,to=1000}\nb={from=1,to=100}\nc={from=1,to=100}\nd=[0.5,1.5]\ne={from=1,to=50}",
		"linear": "x={from=0.1,to=7,count=1e9}",
		"log":    "x={from=0.1,to=7,count=1e9,log=true}",
	} {
		m := parse(b, sumFile+params)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				m.Grid(987_654_321, 987_655_321)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/1000, "ns/task")
		})
	}
}

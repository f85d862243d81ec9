package builtin

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/lanes"
)

// pinned has the SHA-256 of each kernel's outputs for its samples. When a
// kernel's bits change, raise its revision and replace its line.
var pinned = map[string]string{
	"euler 1":      "ad4f64e1c267270f23de2b954d49a3b098d2c3dbe62f5d119d099396b77821a2",
	"spin 1":       "73f161a5b4962d344cc50c08cf084c0032700f2c2e2d68a3f43f8299f100e052",
	"sum 1":        "afc42d6be4a7d718855f8a070bce055a456366c5d244f60350a61957f05788bc",
	"whitedwarf 1": "774abacd6785a60336d13d60d69cee3f9794960e2045d80a7e70a2134def075d",
}

// samples has, for each kernel, tables of tasks that include its edge cases.
var samples = map[string][]*kernels.Table{
	"euler": {cross(ints("seed", 0, 1, -1, math.MaxInt64), ints("trials", 1, 0, 10, 511, 512, 5000, 20001, math.MinInt64))},
	"spin":  {cross(ints("i", 0, 1, -7), ints("rounds", 0, 1, 1000, -1, math.MaxInt64))},
	"sum": {cross(floats("a", 0.1, 1e308, math.Inf(1), math.NaN(), 5e-324), ints("b", 0, -3, 1<<53+1, math.MinInt64),
		floats("c", 0.2, 1e308, math.Inf(-1)))},
	"whitedwarf": {
		cross(floats("density", 2e6, 1e9), floats("temperature", 1e7, 1e9, math.NaN()), floats("velocity", 0, 1e3, 3e8, 7e8, 2e9, -1e8, -2e9)),
		cross(floats("left_density", 1e7), floats("left_temperature", 1e8), floats("left_velocity", 0, 9e8), floats("right_density", 1e5, 5e6),
			floats("right_temperature", 1e6), floats("right_velocity", -3e8), floats("carbon", 0, 1), floats("burn_time", 0, 1e-3)),
	},
}

func floats(name string, values ...float64) *kernels.Table {
	return &kernels.Table{Rows: len(values), Columns: []kernels.Column{{Field: kernels.Field{Name: name, Type: kernels.Float}, Floats: values}}}
}

func ints(name string, values ...int64) *kernels.Table {
	return &kernels.Table{Rows: len(values), Columns: []kernels.Column{{Field: kernels.Field{Name: name, Type: kernels.Int}, Ints: values}}}
}

// cross returns every combination of the tables' rows.
func cross(first *kernels.Table, rest ...*kernels.Table) *kernels.Table {
	if len(rest) == 0 {
		return first
	}
	others := cross(rest[0], rest[1:]...)
	all := kernels.NewTable(append(first.Fields(), others.Fields()...), 0)
	for i := range first.Rows {
		for j := range others.Rows {
			all.Append(&kernels.Table{Rows: 1, Columns: append(first.Slice(i, i+1).Columns, others.Slice(j, j+1).Columns...)})
		}
	}
	return all
}

// encoded computes a kernel's samples in batches of a size.
func encoded(t *testing.T, k *kernels.Kernel, size int) []byte {
	out := kernels.NewTable(k.Outputs, 0)
	for _, in := range samples[k.Name] {
		for from := 0; from < in.Rows; from += size {
			out.Append(k.Compute(in.Slice(from, min(from+size, in.Rows))))
		}
	}
	if out.Rows == 0 {
		t.Fatal("the kernel has no samples")
	}
	for row := range out.Rows {
		if out.Error(row) == "the kernel crashed" {
			t.Errorf("task %d crashed", row)
		}
		if size := len(out.Encode(nil, row, row+1)); size > k.TaskBytes {
			t.Errorf("task %d takes %d bytes, but TaskBytes is %d", row, size, k.TaskBytes)
		}
	}
	return out.Encode(nil, 0, out.Rows)
}

func onEachKernelAndPath(t *testing.T, test func(*testing.T, *kernels.Kernel)) {
	for _, k := range All() {
		for path := range lanes.Each {
			t.Run(k.Name+"/"+string(path), func(t *testing.T) { test(t, k) })
		}
	}
}

func TestOutputsHashToThePinnedValue(t *testing.T) {
	onEachKernelAndPath(t, func(t *testing.T, k *kernels.Kernel) {
		key := fmt.Sprint(k.Name, " ", k.Revision)
		if got := fmt.Sprintf("%x", sha256.Sum256(encoded(t, k, 1000))); got != pinned[key] {
			t.Errorf("got %q: %q, want %q", key, got, pinned[key])
		}
	})
}

func TestBatchingChangesNoBit(t *testing.T) {
	if testing.Short() {
		t.Skip("slow under emulation")
	}
	onEachKernelAndPath(t, func(t *testing.T, k *kernels.Kernel) {
		whole := encoded(t, k, 1000)
		for _, size := range []int{1, 3, 11} {
			if !bytes.Equal(encoded(t, k, size), whole) {
				t.Errorf("batches of %d give other bytes", size)
			}
		}
	})
}

func TestKernelsAreListedByNameAndFoundByRevision(t *testing.T) {
	if !slices.IsSortedFunc(All(), func(a, b *kernels.Kernel) int { return cmp.Compare(a.Name, b.Name) }) {
		t.Error("All is not ordered by name")
	}
	for _, k := range All() {
		if Find(k.Name, k.Revision) != k || Find(k.Name, k.Revision+1) != nil {
			t.Errorf("Find does not tell %s's revisions apart", k.Name)
		}
	}
}

func TestDefaultsHaveTheirParametersType(t *testing.T) {
	types := map[kernels.Type]string{kernels.Float: "float64", kernels.Int: "int64", kernels.Bool: "bool", kernels.Text: "string"}
	for _, k := range All() {
		for _, p := range k.Params {
			if p.Default != nil && fmt.Sprintf("%T", p.Default) != types[p.Type] {
				t.Errorf("%s: %s is %s, but its default is %T", k.Name, p.Name, p.Type, p.Default)
			}
		}
	}
}

package project

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"[1,2,3]":                       "int[1 2 3]",
		"[1, 2.5]":                      "float[1 2.5]",
		"[0x10, 1_000]":                 "int[16 1000]",
		"9007199254740993":              "int[9007199254740993]",
		"{from=-1, to=2}":               "int[-1 0 1 2]",
		"{from=5, to=5}":                "int[5]",
		"{from=0, to=10, step=4}":       "int[0 4 8]",
		"{from=0, to=10, count=3}":      "int[0 5 10]",
		"{from=0, to=1, count=3}":       "float[0 0.5 1]",
		"{from=0, to=0.7, step=0.1}":    "float[0 0.1 0.2 0.3 0.4 0.5 0.6 0.7]",
		"{from=-0.3, to=0.1, step=0.1}": "float[-0.3 -0.2 -0.1 0 0.1]",
		"{from=0, to=1, step=0.3}":      "float[0 0.3 0.6 0.9]",
		"{from=0.5, to=1, step=2}":      "float[0.5]",

		"{from=0, to=2, step=0.6666666666666667}":                     "float[0 0.6666666666666666 1.3333333333333333 2]",
		"{from=-1.7e308, to=1.7e308, count=5}":                        "float[-1.7e+308 -8.5e+307 0 8.5e+307 1.7e+308]",
		"{from=9223372036854775805, to=9223372036854775807}":          "int[9223372036854775805 9223372036854775806 9223372036854775807]",
		"{from=-9223372036854775807, to=9223372036854775807,count=3}": "int[-9223372036854775807 0 9223372036854775807]",

		"{from=1, to=1000, count=4, log=true}":       "int[1 10 100 1000]",
		"{from=1, to=20, step=2, log=true}":          "int[1 2 4 8 16]",
		"{from=1, to=2, count=3, log=true}":          "float[1 1.4142135623730951 2]",
		"{from=3e-2, to=3e1, step=10, log=true}":     "float[0.03 0.3 3 30]",
		"{from=-1e3, to=-0.5, step=10, log=true}":    "float[-1000 -100 -10 -1]",
		"{from=1e-300, to=1e300, count=3, log=true}": "float[1e-300 1 1e+300]",
		"{from=1, to=1.331, step=1.1, log=true}":     "float[1 1.1 1.21 1.331]",
	} {
		if got := show(parse(t, sumFile+"x = "+text)); got != "x "+want {
			t.Errorf("%s:\ngot  %s\nwant x %s", text, got, want)
		}
	}
	if got := show(parse(t, starFile+"seed = 9007199254740993.0")); got != "density float[1] seed int[9007199254740993]" {
		t.Errorf("a large whole float became %s", got)
	}
}

func TestLogRangesHitRoundNumbers(t *testing.T) {
	decades := parse(t, sumFile+"x = {from=1e-300, to=1e300, count=600_000_000_001, log=true}")
	for i := range uint64(601) {
		want := must(strconv.ParseFloat(fmt.Sprint("1e", int(i)-300), 64))
		if got := decades.Params[0].float(i * 1e9); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	for n := 1; n <= 300; n++ {
		if got := parse(t, fmt.Sprintf("%sx = {from=1e-%d, to=1e%[2]d, step=10, log=true}", sumFile, n)).Tasks(); got != uint64(2*n+1) {
			t.Errorf("%d decades have %d values", 2*n, got)
		}
	}
	doubling := parse(t, sumFile+"x = {from=1.0, to=1e30, step=2, log=true}")
	for i, got := range doubling.Grid(0, doubling.Tasks()).Columns[0].Floats {
		if want := math.Ldexp(1, i); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestLinearRangesRoundExactValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		exponent, low := random.IntN(80)-40, random.Int64N(2e6)-1e6
		from, to := fmt.Sprint(low, "e", exponent), fmt.Sprint(low+1000+random.Int64N(2e6), "e", exponent)
		steps := 1 + random.Uint64N(1<<random.IntN(36))
		a := parse(t, fmt.Sprintf("%sx = {from=%s, to=%s, count=%d}", sumFile, from, to, steps+1)).Params[0]
		start, _ := new(big.Rat).SetString(from)
		end, _ := new(big.Rat).SetString(to)
		for range 20 {
			i := random.Uint64N(steps + 1)
			v := new(big.Rat).Sub(end, start)
			want, _ := v.Mul(v, big.NewRat(int64(i), int64(steps))).Add(v, start).Float64()
			if got := a.float(i); got != want {
				t.Fatalf("value %d of %s to %s in %d steps is %v, want %v", i, from, to, steps, got, want)
			}
		}
	}
}

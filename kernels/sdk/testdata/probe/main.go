// Probe gives its parameters back, unless its mode says otherwise.
package main

import (
	"errors"
	"os"
	"time"

	"github.com/covey-mesh/covey/kernels/sdk"
)

type in struct {
	Mode string  `default:"echo"`
	X    float64 `unit:"m" doc:"A \"length\""`
	N    int64   `default:"1e3"`
	B    bool    `default:"true"`
	S    string  `default:""`
}

type out struct {
	X    float64
	N    int64
	B    bool
	S    string
	List []float64
	File sdk.File
}

// walk recurses, so that the stack moves between steps.
func walk(t *sdk.Task, sum float64, n int64) float64 {
	if n == 0 {
		return sum
	}
	t.Step()
	print(".")
	return walk(t, sum+t.Rand.Float64(), n-1)
}

func main() {
	sdk.Run(func(t *sdk.Task, in in) (out, error) {
		switch in.Mode {
		case "fail":
			return out{}, errors.New(in.S)
		case "panic":
			os.Stdout.WriteString("chatter\n")
			_ = in.S[in.N]
		case "walk":
			in.X = walk(t, 0, in.N)
		}
		return out{in.X, in.N, in.B, in.S, []float64{in.X, 1}, sdk.File{Name: "s.txt", Data: []byte(in.S)}}, nil
	}, sdk.Options{Time: 90 * time.Second, Memory: 256 << 20, Retries: -1})
}

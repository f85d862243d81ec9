// Guest is a kernel that does what each task tells it to, however unwise.
package main

import (
	"bytes"
	"fmt"
	"math"
	"net"
	"os"

	"github.com/covey-mesh/covey/kernels/sdk"
)

type In struct {
	Do   string `default:"square"`
	N    int    `default:"0"`
	Text string `default:""`
}

type Out struct {
	Value float64
	More  []float64
	File  *sdk.File
}

var hoard [][]byte

func main() {
	sdk.Run(func(t *sdk.Task, in In) (out Out, err error) {
		x := float64(in.N)
		switch in.Do {
		case "square":
			out.Value = x * x
		case "read":
			_, err = os.ReadFile(in.Text)
		case "dial":
			_, err = net.Dial("tcp", in.Text)
		case "hog":
			for {
				hoard = append(hoard, bytes.Repeat([]byte{1}, 1<<20))
			}
		case "loop":
			for {
				out.Value++
			}
		case "flood":
			for answers := os.NewFile(1, "stdout"); ; {
				answers.Write(bytes.Repeat([]byte{'x'}, 1<<16))
			}
		case "panic":
			fmt.Fprintln(os.Stderr, "last words")
			panic("oh no")
		case "floats":
			zero := x - x
			out.Value, out.More = zero/zero, []float64{math.Sqrt(-x), 1 / zero, math.Exp(x / 7), math.Sin(x)*x + 0.1, t.Rand.NormFloat64()}
		case "file":
			out.File = &sdk.File{Name: "big.bin", Data: bytes.Repeat([]byte{byte(in.N)}, 3<<20)}
		case "walk":
			for range in.N {
				for range 10_000 {
					out.Value += t.Rand.Float64()
				}
				t.Step()
			}
		}
		return out, err
	})
}

// Stepper is steps.c in Go, with its loop in a coroutine whose stack moves.
package main

import (
	"crypto/rand"
	"iter"
	"os"
	"strconv"
	"time"
)

//go:wasmimport covey steps
func steps()

var next func() (struct{}, bool)

//go:wasmexport covey_step
func step() int32 {
	if _, more := next(); more {
		return 1
	}
	return 0
}

func main() {
	next, _ = iter.Pull(serve)
	steps()
}

func number() (n int, ok bool) {
	for b := make([]byte, 1); ; n = n*10 + int(b[0]-'0') {
		if _, err := os.Stdin.Read(b); err != nil || b[0] < '0' {
			return n, err == nil
		}
	}
}

func serve(yield func(struct{}) bool) {
	file, _ := os.Open("data")
	for {
		count, ok := number()
		if !ok {
			return
		}
		words, _ := number()
		stride, _ := number()
		rounds, _ := number()
		x, state := uint64(1), make([]uint64, words)
		for i := range state {
			x = x*6364136223846793005 + 1442695040888963407
			state[i] = x ^ x>>29
		}
		for i := range count {
			deep(i*20, func() {
				var b [2]byte
				file.Read(b[:1])
				rand.Read(b[1:])
				x += uint64(b[0]) + uint64(b[1])<<8 + uint64(time.Now().UnixNano())
				for range rounds {
					for j := range words / 100 {
						x = x*6364136223846793005 + state[j*stride]
						state[j*stride] = x ^ x>>29
					}
				}
				os.Stderr.WriteString(".")
				yield(struct{}{})
			})
		}
		for _, word := range state {
			x = x*31 + word
		}
		os.Stdout.WriteString(strconv.FormatUint(x, 16) + "\n")
	}
}

func deep(levels int, f func()) {
	if levels%500 == 0 {
		f()
	} else {
		deep(levels-1, f)
	}
}

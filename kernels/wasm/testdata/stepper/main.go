// Stepper is steps.c in Go, with its loop in a coroutine whose stack moves.
package main

import (
	"iter"
	"strconv"
	"syscall"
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
		if got, _ := syscall.Read(0, b); got == 0 || b[0] < '0' {
			return n, got == 1
		}
	}
}

func serve(yield func(struct{}) bool) {
	file, _ := syscall.Open("data", syscall.O_RDONLY, 0)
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
				syscall.Read(file, b[:1])
				syscall.RandomGet(b[1:])
				x += uint64(b[0]) + uint64(b[1])<<8 + uint64(time.Now().UnixNano())
				for range rounds {
					for j := range words / 100 {
						x = x*6364136223846793005 + state[j*stride]
						state[j*stride] = x ^ x>>29
					}
				}
				syscall.Write(2, []byte("."))
				yield(struct{}{})
			})
		}
		for _, word := range state {
			x = x*31 + word
		}
		syscall.Write(1, append(strconv.AppendUint(nil, x, 16), '\n'))
	}
}

func deep(levels int, f func()) {
	if levels%500 == 0 {
		f()
	} else {
		deep(levels-1, f)
	}
}

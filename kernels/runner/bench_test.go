package runner

import (
	"fmt"
	"strings"
	"testing"
)

func BenchmarkEmptyTasks(b *testing.B) {
	native := commandBlock(nil, compile(b, "testdata/empty.c"))
	for name, block := range map[string]Block{"module": moduleBlock(b, "testdata/empty.c", nil), "command": native, "python": script(b, nil, "say(sum=p['a']+p['b'])")} {
		for _, n := range []int{1, 20_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				p := newPool(b)
				block.Inputs = table(b, strings.Repeat(`{"a":1234,"b":0.625,"c":1e7}`+"\n", n))
				for run(b, p, block); b.Loop(); {
					run(b, p, block)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/task")
			})
		}
	}
}

func BenchmarkBuiltIn(b *testing.B) {
	p := newPool(b)
	for b.Loop() {
		_, err := p.Run(b.Context(), kernel, input(0))
		check(b, err)
	}
}

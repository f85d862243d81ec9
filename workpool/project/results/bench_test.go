package results

import (
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/sum"
	"github.com/covey-mesh/covey/workpool/project"
)

const benchRows = 1_000_000

func sumResults(b *testing.B, params string) (*project.Manifest, *kernels.Table) {
	m := manifest(b, params, sum.Kernel.Outputs)
	return m, sum.Kernel.Compute(m.Grid(0, benchRows))
}

// surveyResults has the shape of a physics survey: 13 columns of floats that need all their digits.
func surveyResults(b *testing.B) (*project.Manifest, *kernels.Table) {
	var fields []kernels.Field
	for i := range 10 {
		fields = append(fields, field(fmt.Sprint("output", i), kernels.Float))
	}
	outputs := kernels.NewTable(fields, benchRows)
	for _, c := range outputs.Columns {
		for row := range c.Floats {
			c.Floats[row] = rand.Float64() * 1e9
		}
	}
	const axis = "={from=1e7,to=1e9,count=100,log=true}\n"
	return manifest(b, "a"+axis+"b"+axis+"c"+axis, fields), outputs
}

// Run with -cpu 1 for the processor time of a row.
func BenchmarkResults(b *testing.B) {
	run := func(name string, work func()) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				work()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/benchRows, "ns/row")
		})
	}
	shape := func(name string, m *project.Manifest, outputs *kernels.Table) {
		var chunks []Chunk
		for from := 0; from < benchRows; from += 10_000 {
			chunks = append(chunks, Chunk{First: uint64(from), Outputs: outputs.Slice(from, from+10_000)})
		}
		for _, f := range []Format{CSV, JSONL, Parquet} {
			run(name+"/"+string(f), func() {
				if err := Write(io.Discard, f, setOf(m, stream(chunks...)), &Files{}); err != nil {
					b.Fatal(err)
				}
			})
		}
		run(name+"/digest", func() {
			d := NewDigest(m)
			for _, c := range chunks {
				d.Add(c.Outputs)
			}
			d.Sum()
		})
	}
	m, outputs := sumResults(b, "a={from=1,to=100}\nb={from=1,to=10}\nc={from=1,to=10}\nd={from=1,to=10}\ne={from=1,to=10}")
	shape("grid", m, outputs)
	m, outputs = sumResults(b, "a={from=1,to=1000000}\nb=0.1\nc=2\nd=3\ne=4")
	shape("line", m, outputs)
	m, outputs = surveyResults(b)
	shape("survey", m, outputs)
	answers := make([]string, benchRows)
	for i := range answers {
		answers[i] = fmt.Sprintf(`{"score":%v,"count":%d,"label":"class %d"}`, rand.Float64(), i, i%7)
	}
	shape("program", program(b), blocks(b, benchRows, answers...)[0].Outputs)
}

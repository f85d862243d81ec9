package euler

import (
	"math"

	"github.com/covey-mesh/covey/kernels/detmath"
)

const (
	width        = 32
	drawsPerCall = 16
)

// pool runs streams side by side, whichever tasks they belong to. Its first
// busy lanes are in use.
type pool struct {
	s0, s1, s2, s3, sum, balance, draws [width]int64

	rows   [width]int
	busy   int
	totals []int64 // the draws of each row's finished streams
}

// add takes on a stream. Streams that start together tend to end together, so
// a full pool is drained, which costs less than refilling lane by lane.
func (p *pool) add(row int, key, stream uint64, trials int64) {
	if p.busy == width {
		p.drain()
	}
	i := p.busy
	p.busy++
	p.s0[i], p.s1[i] = int64(detmath.Random(key, 4*stream)), int64(detmath.Random(key, 4*stream+1))
	p.s2[i], p.s3[i] = int64(detmath.Random(key, 4*stream+2)), int64(detmath.Random(key, 4*stream+3))
	p.sum[i], p.balance[i], p.draws[i], p.rows[i] = 0, -trials, 0, row
}

func (p *pool) drain() {
	for p.busy > 0 {
		p.advance()
	}
}

// advance draws until the shortest streams are likely to have finished, and
// frees the lanes of those that have. Drawing too long changes no result.
func (p *pool) advance() {
	owed := int64(math.MaxInt64)
	for _, balance := range p.balance[:p.busy] {
		owed = min(owed, -balance)
	}
	args := drawArgs{p.s0[:], p.s1[:], p.s2[:], p.s3[:], p.sum[:], p.balance[:], p.draws[:]}
	// The mean, e a trial, and a little over two standard deviations.
	likely := owed*2_718_282/1_000_000 + 2*int64(math.Sqrt(float64(owed)))
	for range (likely + drawsPerCall - 1) / drawsPerCall {
		draw(p.busy, &args)
	}
	for i := p.busy - 1; i >= 0; i-- {
		if p.balance[i] < 0 {
			continue
		}
		p.totals[p.rows[i]] += p.draws[i]
		p.busy--
		last := p.busy
		p.s0[i], p.s1[i], p.s2[i], p.s3[i] = p.s0[last], p.s1[last], p.s2[last], p.s3[last]
		p.sum[i], p.balance[i], p.draws[i], p.rows[i] = p.sum[last], p.balance[last], p.draws[last], p.rows[last]
	}
}

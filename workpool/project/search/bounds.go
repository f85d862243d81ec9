package search

import (
	"math"

	"github.com/covey-mesh/covey/kernels/detmath"
	"github.com/covey-mesh/covey/workpool/project"
)

// bounds maps a position from 0 to 1 to a parameter's value.
type bounds struct {
	project.Varied
	start, width float64
}

func newBounds(p project.Varied) bounds {
	from, to := p.From, p.To
	if p.Whole {
		// The ends get as large a share as the integers between them.
		from, to = from-0.5, to+0.5
	}
	if p.Log {
		from, to = detmath.Log(math.Abs(from)), detmath.Log(math.Abs(to))
	}
	return bounds{p, from, to - from}
}

func (b *bounds) at(position float64) float64 {
	v := b.start + float64(position*b.width)
	if b.Log {
		v = math.Copysign(detmath.Exp(v), b.From)
	}
	if b.Whole {
		v = math.Floor(v + 0.5)
	}
	return min(max(v, b.From), b.To)
}

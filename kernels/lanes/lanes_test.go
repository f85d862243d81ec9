package lanes

import (
	"slices"
	"testing"
)

func TestTheEnvironmentOnlyPicksAPathThatTheCPURuns(t *testing.T) {
	paths := []Path{Scalar, AVX2}
	for wanted, want := range map[string]Path{"": AVX2, "scalar": Scalar, "avx2": AVX2, "avx512": AVX2, "neon": AVX2} {
		if got := choose(wanted, paths); got != want {
			t.Errorf("COVEY_CPU=%s gives %s, want %s", wanted, got, want)
		}
	}
}

func TestEachVisitsEveryPathAndRestoresTheActiveOne(t *testing.T) {
	before := Active()
	var visited []Path
	for range Each {
		visited = append(visited, Active())
	}
	for range Each {
		break
	}
	if !slices.Equal(visited, available()) || Active() != before {
		t.Errorf("visited %v of %v, and went from %s to %s", visited, available(), before, Active())
	}
}

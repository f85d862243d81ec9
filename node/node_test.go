package node

import (
	"os"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/builtin"
	"github.com/covey-mesh/covey/kernels/runner"
	"github.com/covey-mesh/covey/workpool/project"
)

// TestMain lets the test binary be a runner: an honest one, or one whose sums differ from run to run.
func TestMain(m *testing.M) {
	find := builtin.Find
	switch os.Args[len(os.Args)-1] {
	case "erratic":
		runs := 0.0
		find = func(name string, revision uint32) *kernels.Kernel {
			k := *builtin.Find(name, revision)
			k.Run = func(_, out *kernels.Table) { runs++; out.Columns[0].Floats[0] = runs }
			return &k
		}
	case "honest":
	default:
		os.Exit(m.Run())
	}
	if runner.Serve(find) != nil {
		os.Exit(1)
	}
}

func start(t *testing.T, runner string) *Node {
	n, err := Start(Config{Dir: t.TempDir(), Listen: []string{"/ip4/127.0.0.1/tcp/0"}, Runner: []string{os.Args[0], runner}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { n.Close() })
	return n
}

func TestTrialChoosesTheBlockSize(t *testing.T) {
	n := start(t, "honest")
	for file, most := range map[string]uint64{
		"kernel='sum'\nparams.a={from=1,to=10}":                                1,
		"kernel='sum'\nparams.a={from=1,to=25600}":                             100,
		"kernel='sum'\nparams.a={from=1,to=1e15}":                              10_000,
		"kernel='spin'\nparams.i={from=1,to=1e6}\nparams.rounds=1000000000000": 1, // cut off
	} {
		o, err := n.Publish(t.Context(), Submission{File: []byte(file)})
		if err != nil || o.BlockSize < 1 || o.BlockSize > most {
			t.Errorf("%q: block size %d, %v", file, o.BlockSize, err)
		}
	}
}

func TestTrialRefusesAKernelThatDisagreesWithItself(t *testing.T) {
	n := start(t, "erratic")
	_, err := n.Publish(t.Context(), Submission{File: []byte("kernel='sum'\nparams.a=1")})
	if projects, _ := n.Projects(t.Context()); err == nil || !strings.Contains(err.Error(), "not deterministic") || len(projects) > 0 {
		t.Errorf("%v, and %d projects", err, len(projects))
	}
}

func TestNodeStaysOutOfAManifestThatDoesNotFitItsKernel(t *testing.T) {
	for want, change := range map[string]func(*project.Manifest){
		"":                 func(*project.Manifest) {},
		"lacks revision 9": func(m *project.Manifest) { m.Revision = 9 },
		"blocks":           func(m *project.Manifest) { m.BlockSize = project.MaxBlockTasks },
		"parameters":       func(m *project.Manifest) { m.Params[0].Type = kernels.Text },
		"outputs":          func(m *project.Manifest) { m.Outputs = nil },
	} {
		m, err := project.Parse([]byte("kernel='spin'\nblock_size=1\nparams.rounds=1"), nil, project.Env{Kernels: Kernels()})
		if err != nil {
			t.Fatal(err)
		}
		if change(m); !strings.Contains(lacksBuiltin(m), want) || want == "" && lacksBuiltin(m) != "" {
			t.Errorf("got %q, want %q", lacksBuiltin(m), want)
		}
	}
}

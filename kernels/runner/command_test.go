package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/internal/gotest"
	"github.com/covey-mesh/covey/kernels/internal/process"
)

func TestValuesReachPythonAndComeBack(t *testing.T) {
	long := strings.Repeat("é", 5000)
	b := script(t, table(t, `{"x":3.0,"s":"`+long+`"}`+"\n"+`{"x":NaN}`), `say(error=None, kind=type(p["x"]).__name__, third=p["x"]/9, s=p["s"])`)
	b.Program.Digits = 3
	expect(t, run(t, newPool(t), b), `{"kind":"float","third":0.333,"s":"`+long+`"}`, `{"kind":"float","third":NaN,"s":null}`)
}

func TestValuesInArguments(t *testing.T) {
	p, in := newPool(t), table(t, `{"s":"$(x); {n}","n":3.0}`+"\n"+`{"n":0.5}`+"\n"+`{"s":"\u0000"}`+"\n"+`{"s":"`+strings.Repeat("x", 40000)+`"}`)
	expect(t, run(t, p, shell(t, in, `echo "$1"`, "{s}|{n}|{other}")), `{"output":"$(x); {n}|3|{other}"}`, `"|0.5|{other}"`, "zero byte", "standard input")
	expect(t, run(t, p, shell(t, in.Slice(0, 2), `echo $1`, "{n}")), `{"output":3.0}`, `{"output":0.5}`)
	expect(t, run(t, p, shell(t, in.Slice(1, 2), `cat`, "{n}")), `{"n":0.5}`)
}

func TestFilterMayOutliveItsScript(t *testing.T) {
	b := shell(t, tasks(t, 1, nil), `(while kill -0 $$; do :; done; sleep 0.05; echo late) &`, "{n}")
	expect(t, run(t, newPool(t), b), `{"output":"late"}`)
}

func TestEnvironment(t *testing.T) {
	t.Setenv("MKL_NUM_THREADS", "7")
	t.Setenv("GOMAXPROCS", "5")
	t.Setenv("PYTHONHASHSEED", "")
	check(t, os.Unsetenv("PYTHONHASHSEED"))
	expect(t, run(t, newPool(t), shell(t, tasks(t, 1, nil), `echo $MKL_NUM_THREADS $GOMAXPROCS $PYTHONHASHSEED`, "{n}")), `"7 5 0"`)
}

func TestLogsAndErrorsAreTheSameEverywhere(t *testing.T) {
	r := run(t, newPool(t), script(t, tasks(t, 1, nil), `
sys.stderr.buffer.write(b"noise" * 5000000 + b"\xff" + os.path.abspath("in.dat").encode())
say(error="no " + os.path.abspath("in.dat"))`))
	expect(t, r, "no in.dat")
	if log := r.Logs[0].Text; len(log) != kernels.MaxLog || !strings.HasSuffix(log, "noise\uFFFDin.dat") {
		t.Errorf("the log is %q", log)
	}
}

func TestWorkingFolderIsAlwaysFresh(t *testing.T) {
	p, data := newPool(t), write(t, "data")
	b := shell(t, tasks(t, 2, nil), `echo $(find . -type f | sort) $(cat in/data); echo DATA >in/data; mkdir -p new/deep; touch left in/left; chmod 500 new in`, "{n}")
	b.Files = []File{{Name: "in/data", Path: data}, {Name: "big", Path: data}}
	expect(t, run(t, p, b), `"./big ./in/data data"`, `"./big ./in/data data"`)
	if content, _ := os.ReadFile(data); string(content) != "data" {
		t.Errorf("the source became %q", content)
	}

	copies, _ := filepath.Glob(filepath.Join(p.workspaces(), "*", "work", "big"))
	held, err := os.Open(copies[0]) // so that no new copy can take its number
	check(t, err)
	defer held.Close()
	b.Files[0].Path = write(t, "other")
	expect(t, run(t, p, b), `other"`, `other"`)
	before, _ := held.Stat()
	if after, _ := os.Stat(copies[0]); !os.SameFile(before, after) {
		t.Error("an unchanged file was copied again")
	}
	p.Close()
	if left, _ := os.ReadDir(p.workspaces()); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestMappedWriteDoesNotLast(t *testing.T) {
	folder, err := os.MkdirTemp("/dev/shm", "")
	if err != nil {
		t.Skip("needs a file system in memory")
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	p, b := newPool(t), script(t, tasks(t, 1, nil), `import mmap; m = mmap.mmap(os.open("data", os.O_RDWR), 0); m[0] += 1; say(n=m[0])`)
	p.Folder, b.Files = folder, []File{{Name: "data", Path: write(t, "\x00")}}
	for range 2 {
		expect(t, run(t, p, b), `{"n":1}`)
	}
}

func TestTemporaryFilesAreCleared(t *testing.T) {
	p, system := newPool(t), t.TempDir()
	t.Setenv("TMPDIR", system)
	b := shell(t, tasks(t, 2, nil), `echo "{\"error\":\"$TMPDIR has $(ls "$TMPDIR/")nothing\"}"; mktemp >&2`, "{n}")
	expect(t, run(t, p, b), "../tmp has nothing", "../tmp has nothing")
	p.Close()
	if left, _ := os.ReadDir(system); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestOutputFiles(t *testing.T) {
	p := newPool(t)
	files := func(body string, n int) Result {
		b := script(t, tasks(t, n, nil), "n = p['n']\n"+body)
		b.Program.Limits.Output = 1000
		return run(t, p, b)
	}
	// "MA==" and "MQ==" are 0 and 1.
	r := files(`open("%d.txt" % n, "w").write(str(n)); say(pid=os.getpid(), f={"file": os.path.abspath("%d.txt" % n)})`, 2)
	if expect(t, r, `{"base64":"MA==","name":"0.txt"}`, `{"base64":"MQ==","name":"1.txt"}`); r.Outputs.Columns[0].Ints[0] != r.Outputs.Columns[0].Ints[1] {
		t.Error("tasks with paths of their own did not share a start")
	}
	expect(t, files(`open("out", "w").write(str(n)); say(f={"file": "./" * n + "out"})`, 2), "MA==", "MQ==")
	expect(t, files(`open("out", "w").write(str(n)); say(error="no") if n else say(f={"file": "out"})`, 2), "MA==", "no")
	expect(t, files(`open(str(n // 2), "w").write(str(n % 2)); say(error="no") if n % 2 else say(f={"file": str(n // 2)})`, 4), "MA==", "no", "MA==", "no")
	expect(t, files(`os.system("rm -f *"); open(str(n), "w").write(str(n)); say(f={"file": str(n)})`, 2), "MA==", "MQ==")

	outside := write(t, "private")
	r = files(`
if not os.path.exists("big"): os.symlink("`+outside+`", "link"); os.mkfifo("pipe"); open("big", "w").write("x" * 1001)
say(f={"file": ["link", "`+outside+`", "../work/../..", "pipe", "absent", "big"][n]})`, 6)
	const no = "is not a file inside the working folder"
	expect(t, r, no, no, no, no, no, "raise limits.output")
}

func TestCommandsThatWouldHarmTheDevice(t *testing.T) {
	p := newPool(t)
	for script, wanted := range map[string]string{
		`sleep 1000`:                             "raise limits.time",
		`kill -STOP $$`:                          "raise limits.time",
		`yes ""`:                                 "raise limits.output",
		`yes >&2`:                                "raise limits.time",
		`kill 0`:                                 "the kernel crashed: SIGTERM",
		`truncate -s 200M big; sleep 1000`:       "of disk",
		`truncate -s 200M $(mktemp); sleep 1000`: "of disk",
		`(tail /dev/zero &); sleep 1000`:         "raise limits.memory",
		`sleep 1000 & setsid sleep 1000 & echo '{"ok":1}'`: `{"ok":1}`,
	} {
		b := shell(t, tasks(t, 1, nil), script)
		b.Program.Limits = kernels.Limits{Time: time.Minute, Memory: 32 << 20, Output: 1 << 20}
		if strings.HasSuffix(wanted, "time") {
			b.Program.Limits.Time = 100 * time.Millisecond
		}
		expect(t, run(t, p, b), wanted)
	}
}

func TestFaultsOfTheDevice(t *testing.T) {
	p := newPool(t)
	huge, unreadable := shell(t, tasks(t, 1, nil), ""), shell(t, tasks(t, 1, nil), "")
	huge.Program.Limits.Memory = process.Memory() + 1
	unreadable.Files = []File{{Name: "data", Path: filepath.Join(t.TempDir(), "gone")}}
	for wanted, b := range map[string]Block{
		`it has no "covey-absent" on its PATH`: commandBlock(huge.Inputs, "covey-absent"),
		`cannot start "./absent"`:              commandBlock(huge.Inputs, "./absent"),
		"limits.memory is":                     huge,
		"gone":                                 unreadable,
	} {
		if _, err := p.RunBlock(t.Context(), b); err == nil || !strings.Contains(err.Error(), wanted) {
			t.Errorf("got %v, wanted %s", err, wanted)
		}
	}
	if Lacks(huge.Program) == "" || Lacks(commandBlock(nil, "covey-absent").Program) == "" || Lacks(unreadable.Program) != "" {
		t.Error("Lacks is wrong")
	}
}

func TestBlocksShareTheDevicesMemory(t *testing.T) {
	p, turn := newPool(t), filepath.Join(t.TempDir(), "turn")
	b := shell(t, tasks(t, 1, nil), `mkdir "$1" && sleep 0.1 && rmdir "$1" && echo '{"alone":true}'`, turn)
	b.Program.Limits.Memory, b.Program.Limits.Retries = process.Memory()/2+1, 0
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() {
			if r, err := p.RunBlock(t.Context(), b); err != nil || r.Crashes > 0 {
				t.Errorf("two blocks ran at once (%v)", err)
			}
		})
	}
	both.Wait()
}

// chain is a kernels.Checkpoints that stops the block once it has some frames.
type chain struct {
	gotest.Chains
	stop func()
}

func (c *chain) Save(frame []byte, base bool, progress time.Duration) {
	c.Chains.Save(frame, base, progress)
	c.stop()
}

// interrupt runs a block until its first checkpoint.
func interrupt(t *testing.T, p *Pool, b *Block) {
	ctx, cancel := context.WithCancel(t.Context())
	b.Checkpoints, b.Program.Limits.Checkpoint = &chain{stop: cancel}, 10*time.Millisecond
	if _, err := p.RunBlock(ctx, *b); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}

func TestCommandResumes(t *testing.T) {
	p := newPool(t)
	b := shell(t, tasks(t, 1, nil), `
if [ -f "$COVEY_CHECKPOINT" ]; then [ "$RUN" = poisoned ] || cat "$COVEY_CHECKPOINT"; exit; fi
echo "{\"from\":\"$RUN\"}" | tee new; mv new "$COVEY_CHECKPOINT"
[ "$RUN" != first ] || sleep 1000`)
	b.Program.Limits.Retries = 0
	t.Setenv("RUN", "first")
	interrupt(t, p, &b)
	t.Setenv("RUN", "second")
	expect(t, run(t, p, b), `{"from":"first"}`)
	t.Setenv("RUN", "poisoned")
	expect(t, run(t, p, b), `{"from":"poisoned"}`)
}

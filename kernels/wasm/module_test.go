package wasm

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/covey-mesh/covey/kernels"
)

func TestOpenSaysWhatIsWrongWithAFile(t *testing.T) {
	const header, main = "\x00asm\x01\x00\x00\x00", `(func (export "_start"))`
	huge := write(t, header)
	check(t, os.Truncate(huge, kernels.MaxModule+1))
	for _, c := range [][2]string{
		{write(t, "\x7fELF\x02\x01\x01\x00"), "not WebAssembly"},
		{write(t, ""), "not WebAssembly"},
		{write(t, "\x00asm\x0d\x00\x01\x00"), "wasip2"},
		{huge, "larger than 64 MiB"},
		{write(t, header+"\x01\x7f"), "cut short"},
		{write(t, header+"\x03\x05\xff\xff\xff\xff\x0f"), "cut short"},
		{write(t, header+"\x0a\x0a\x01\x08\x01\xff\xff\xff\xff\x0f\x7f\x0b"), "more than 50000 locals"},
		{assemble(t, `(import "gojs" "runtime.wasmExit" (func (param i32)))`+main), "GOOS=js"},
		{assemble(t, `(import "wasi_snapshot_preview1" "sock_open" (func))`+main), `"wasi_snapshot_preview1.sock_open"`},
		{assemble(t, `(import "wasi_snapshot_preview1" "fd_read" (func))`+main), "wrong type"},
		{assemble(t, `(import "env" "memory" (memory 1))`+main), "not a function"},
		{assemble(t, `(import "covey" "steps" (func))`+main), "does not export covey_step"},
		{assemble(t, `(memory 1 1 shared)`+main), "threads"},
		{assemble(t, `(table 100000000 funcref)`+main), "table entries"},
		{assemble(t, `(func (export "_initialize"))`), "_start"},
	} {
		if _, err := Open(c[0], t.TempDir(), testLimits); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v, want %q", err, c[1])
		}
	}
}

func TestDamagedModulesNeverPanic(t *testing.T) {
	good, err := os.ReadFile(assemble(t, `(import "wasi_snapshot_preview1" "sched_yield" (func (result i32)))
		(memory 1) (table 2 funcref) (global (mut i64) (i64.const -5)) (elem (i32.const 0) $f) (elem funcref (ref.null func))
		(func $f (export "_start") (local i32 f64)) (data (i32.const 8) "ab") (data (i32.const 20) "cd")`))
	check(t, err)
	random, opened := rand.New(rand.NewPCG(1, 1)), 0
	for range 3000 {
		bad := []byte(string(good))
		for range 1 + random.IntN(3) {
			bad[random.IntN(len(bad))] = byte(random.Uint32())
		}
		m := &Module{limits: testLimits}
		if m.load(bad, "") == nil {
			opened++
		}
		m.Close()
	}
	if opened == 0 || opened > 1500 {
		t.Errorf("%d of 3000 opened", opened)
	}
}

func TestDataSegmentsKeepTheirMeaning(t *testing.T) {
	for _, segments := range []string{
		`(data (i32.const 64) "a") (data (i32.const 67) "d") (data (i32.const 9000) "z")`,
		`(data (i32.const 9000) "z") (data (i32.const 67) "d") (data (i32.const 64) "a")`,
		`(data (i32.const 64) "abcd") (data (i32.const 65) "\00\00") (data (i32.const 9000) "z")`,
		`(data (i32.const 64) "a\00\00d") (data (i32.const 9000) "z") (data "passive")`,
	} {
		m := open(t, assemble(t, `(memory 1) (func (export "_start")
			(if (i32.ne (i32.add (i32.load (i32.const 64)) (i32.load (i32.const 8999))) (i32.const 0x64007a61)) (then unreachable)))`+segments), testLimits)
		if err := m.Run(starting("", nil)); err != nil {
			t.Errorf("%s: %v", segments, err)
		}
	}
}

func TestADamagedCacheIsHarmless(t *testing.T) {
	if !compiles() {
		t.Skip("the interpreter has no cache")
	}
	path, cache := assemble(t, `(func $f) (func (export "_start") (call $f))`), t.TempDir()
	run := func(cache string) {
		m, err := Open(path, cache, testLimits)
		check(t, err)
		defer m.Close()
		check(t, m.Run(starting("", nil)))
	}
	run(cache)
	files, _ := filepath.Glob(filepath.Join(cache, "*", "code", "*", "*"))
	if len(files) != 1 {
		t.Fatalf("the cache holds %q", files)
	}
	good, err := os.ReadFile(files[0])
	check(t, err)
	for i := 0; i < len(good); i += 1 + i/10 {
		bad := []byte(string(good))
		bad[i] ^= 0xff
		check(t, os.WriteFile(files[0], bad, 0o600))
		run(cache)
		if now, _ := os.ReadFile(files[0]); string(now) != string(good) {
			t.Fatalf("damage to byte %d was not mended", i)
		}
	}
	run(write(t, "a file in the cache's place"))
}

// filling stands in for wazero, and counts the times that it finds no code.
func filling(compiled *atomic.Int32) func(string) error {
	return func(dir string) error {
		if exists(dir) {
			return nil
		}
		compiled.Add(1)
		return os.CopyFS(dir, os.DirFS("testdata"))
	}
}

func TestOnlyOneOfManyCompiles(t *testing.T) {
	var compiled atomic.Int32
	var all sync.WaitGroup
	dir := t.TempDir()
	for range 16 {
		all.Go(func() {
			if err := withCache(dir, [32]byte{}, filling(&compiled)); err != nil {
				t.Error(err)
			}
		})
	}
	if all.Wait(); compiled.Load() != 1 {
		t.Errorf("compiled %d times", compiled.Load())
	}
}

func TestTheCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	dir := t.TempDir()
	var entries []entry
	for i := range 4 {
		check(t, withCache(dir, [32]byte{byte(i)}, filling(new(atomic.Int32))))
		entries = append(entries, entry(filepath.Join(dir, "0"+strconv.Itoa(i)+strings.Repeat("0", 62))))
		check(t, os.Chtimes(entries[i].stamp(), time.Time{}, time.Unix(int64(1000+i), 0)))
	}
	check(t, withCache(dir, [32]byte{0}, filling(new(atomic.Int32))))
	var size int64
	check(t, entries[0].files(func(_ string, n int64) error { size += n; return nil }))
	evict(dir, entries[1], 2*size)
	for i, want := range []bool{true, true, false, false} {
		if entries[i].sound() != want {
			t.Errorf("entry %d is there: %v", i, !want)
		}
	}
}

// printing returns a module that prints a line again and again.
func printing(t *testing.T, line string) *Module {
	return open(t, assemble(t, `(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
		(memory 1) (data (i32.const 16) `+strconv.Quote(line)+`)
		(func (export "_start") (i32.store (i32.const 0) (i32.const 16)) (i32.store (i32.const 4) (i32.const `+strconv.Itoa(len(line))+`))
		(loop (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))) (br 0)))`), testLimits)
}

func TestAKernelMayReadItsFilesBeforeItDeclares(t *testing.T) {
	d, err := open(t, build(t, "probe.c"), testLimits).Declaration(map[string]string{"declaration": write(t, `{"covey":{"retries":7}}`)})
	if err != nil || d.Limits.Retries != 7 {
		t.Error(d, err)
	}
}

func TestDeclarations(t *testing.T) {
	stepping := kernels.DefaultLimits
	stepping.Checkpoint = 30 * time.Second
	for m, want := range map[*Module]kernels.Declaration{
		open(t, build(t, "probe"), testLimits):                                   {Limits: kernels.DefaultLimits},
		open(t, build(t, "steps.c"), testLimits):                                 {Limits: stepping},
		open(t, assemble(t, `(func (export "_start") unreachable)`), testLimits): {Limits: kernels.DefaultLimits},
		printing(t, "no end to this "):                                           {Limits: kernels.DefaultLimits},
		printing(t, `{"x": 1}`+"\n"):                                             {Limits: kernels.DefaultLimits},
		printing(t, `{"covey":{"params":[]}}`+"\n"):                              {Params: []kernels.Param{}, Limits: kernels.DefaultLimits},
		printing(t, `{ "covey": {"params":[{"name":"v","type":"float","default":3,"unit":"m/s","doc":"speed"},`+
			`{"name":"n","type":"int","default":9007199254740993},{"name":"s","type":"text","required":true}],`+
			`"time":1.5,"memory":2e9,"output":100,"retries":0,"checkpoint":0.5}}`+"\n"): {
			Params: []kernels.Param{
				{Field: kernels.Field{Name: "v", Type: kernels.Float, Unit: "m/s", Doc: "speed"}, Default: 3.0},
				{Field: kernels.Field{Name: "n", Type: kernels.Int}, Default: int64(9007199254740993)},
				{Field: kernels.Field{Name: "s", Type: kernels.Text}, Required: true},
			},
			Limits: kernels.Limits{Time: 1500 * time.Millisecond, Memory: 2e9, Output: 100, Checkpoint: time.Second / 2},
		},
	} {
		if got, err := m.Declaration(nil); err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("got %+v and %v, want %+v", got, err, want)
		}
	}
	for said, want := range map[string]string{
		`"time":-1`:     "time cannot be -1",
		`"memory":1e30`: "memory cannot be",
		`"memroy":1`:    "memroy",
		`"params":[{"name":"a","type":"complex"}]`:                       "complex",
		`"params":[{"name":"a","type":"int","default":1.5}]`:             "default",
		`"params":[{"name":"a","type":"int"},{"name":"a","type":"int"}]`: "repeated",
	} {
		if _, err := printing(t, `{"covey":{`+said+"}}\n").Declaration(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", said, err)
		}
	}
}

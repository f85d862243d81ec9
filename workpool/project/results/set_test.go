package results

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"testing"
)

// counted returns a set of one-task chunks, and the count of those read so far.
func counted(t *testing.T, lines ...string) (Set, *int) {
	chunks, read := blocks(t, 1, lines...), new(int)
	from := func(task uint64) iter.Seq2[Chunk, error] {
		return func(yield func(Chunk, error) bool) {
			for _, c := range chunks[task:] {
				if *read++; !yield(c, nil) {
					return
				}
			}
		}
	}
	set := setOf(program(t), from(0))
	set.From = from
	return set, read
}

func TestFilesGetNamesOfTheirOwn(t *testing.T) {
	set, read := counted(t, `{"../b":`+file("a.png")+`,"a":`+file("A.PNG")+`}`, `{"a":`+file("CON")+`}`, `{"a":1}`, `{"a":`+file("1-a.png")+`}`)
	var saved []string
	files := &Files{Folder: "-x", Save: func(name, content string) error {
		saved = append(saved, name+"="+content)
		return nil
	}}
	var out strings.Builder
	if err := Write(&out, CSV, set, files); err != nil || !strings.Contains(out.String(), "\n0,0,./-x/0-1-a.png,./-x/0-2-A.PNG,\n") {
		t.Errorf("got %v, %s", err, &out)
	}
	if err := files.SaveAll(set); err != nil || files.Count != 8 || fmt.Sprint(saved[:4]) != "[0-1-a.png=hi 0-2-A.PNG=hi 1-CON=hi 3-1-a.png=hi]" || !slices.Equal(saved[:4], saved[4:]) {
		t.Errorf("got %v, %v", err, saved)
	}
	files.Save = func(string, string) error { return io.ErrShortWrite }
	if err := Write(io.Discard, JSONL, set, files); err != io.ErrShortWrite {
		t.Errorf("a failed save gave %v", err)
	}
	*read = 0
	for task, want := range []string{"A.PNG", "CON", "", "1-a.png"} {
		if name, _, err := set.File(uint64(task), "a"); name != want || err != nil || *read != task+1 {
			t.Errorf("task %d has %q after %d chunks: %v", task, name, *read, err)
		}
	}
}

func TestFailuresAreReadNoFurtherThanNeeded(t *testing.T) {
	const good, bad = `{"a":1}`, `{"error":"no"}`
	for _, c := range []struct{ count, limit, found, read int }{{0, 5, 0, 0}, {2, 1, 1, 2}, {2, 5, 2, 4}} {
		set, read := counted(t, good, bad, good, bad, good)
		if f, err := FirstFailures(set, uint64(c.count), c.limit); err != nil || f.Count != uint64(c.count) || len(f.First) != c.found || *read != c.read {
			t.Errorf("%+v: got %+v after %d chunks, %v", c, f, *read, err)
		}
	}
}

func TestAWatcherSeesEachChunkOnce(t *testing.T) {
	for _, tasks := range [][]uint64{nil, {2, 1, 2}} {
		all, _ := counted(t, `{"a":0}`, `{"a":1}`, `{"a":2}`, `{"a":3}`)
		var seen []uint64
		set, finish := all.Watched(func(c Chunk) error {
			seen = append(seen, c.First)
			return nil
		})
		want := "0,0,0,\n1,1,1,\n2,2,2,\n3,3,3,\n"
		if tasks != nil {
			set, want = set.Only(tasks), "1,1,1,\n2,2,2,\n"
		}
		var out strings.Builder
		if err := Write(&out, CSV, set, &Files{}); err != nil || finish() != nil || out.String() != "task,i,a,error\n"+want || !slices.Equal(seen, []uint64{0, 1, 2, 3}) {
			t.Errorf("tasks %v: saw %v, and got %q, %v", tasks, seen, &out, err)
		}
	}
}

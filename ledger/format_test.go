package ledger

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/ledger/record"
)

// picture describes all that a change to a folder would show in.
func picture(t *testing.T, dir string) string {
	var all strings.Builder
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		data, _ := os.ReadFile(path)
		fmt.Fprintln(&all, path, info.Mode(), info.ModTime(), record.Sum(data))
		return err
	}))
	return all.String()
}

func write(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o644))
	return dir
}

func refusedUntouched(t *testing.T, dir, words string) {
	t.Helper()
	before := picture(t, dir)
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), words) || picture(t, dir) != before {
		t.Errorf("got %v, want %q; the folder was\n%sand is\n%s", err, words, before, picture(t, dir))
	}
}

func TestFoldersThatAreNotOursAreRefusedUntouched(t *testing.T) {
	newer := open(t, t.TempDir())
	check(t, newer.Close())
	refusedUntouched(t, write(t, newer.dir, "format", "covey 3\n"), "upgrade Covey")
	for _, name := range []string{"blobs/scratch/thesis", "blobs/trash/thesis", "ledger/1.mem", "api.json"} {
		refusedUntouched(t, write(t, t.TempDir(), name, ""), "not a data folder")
	}
}

func TestRemainsOfAFolderAreRefusedUntouched(t *testing.T) {
	for _, lost := range []string{"ledger/MANIFEST", "ledger"} {
		l := open(t, t.TempDir())
		check(t, l.SetNote("key", 7))
		if lost == "ledger" {
			_, err := l.PutBlob(record.ID{1}, []byte("input"))
			check(t, err)
		}
		check(t, l.Close())
		check(t, os.RemoveAll(filepath.Join(l.dir, lost)))
		refusedUntouched(t, l.dir, "has lost its")
	}
}

func TestFirstFormatIsMarkedSecond(t *testing.T) {
	l := open(t, t.TempDir())
	check(t, l.SetNote("n", 7))
	write(t, l.dir, "format", firstFormat)
	l = reopen(t, l)
	defer l.Close()
	found, _ := l.Note("n", new(int))
	if text, _ := os.ReadFile(filepath.Join(l.dir, "format")); !found || string(text) != "covey 2\n" {
		t.Errorf("format %q, note %v", text, found)
	}
}

func TestNothingIsDeletedThroughALink(t *testing.T) {
	project, outside := record.ID{1}, t.TempDir()
	for _, name := range []string{"thesis", "scratch/thesis", "trash/thesis", project.String() + "/thesis"} {
		write(t, outside, name, "text")
	}
	before := picture(t, outside)
	link := func(l *Ledger, name string) {
		path := filepath.Join(l.dir, name)
		check(t, os.RemoveAll(path))
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if err := os.Symlink(outside, path); err != nil {
			t.Skip(err)
		}
	}
	for _, name := range []string{"blobs", "ledger", "ledger/1.mem", filesDir, filesDir + "/" + project.String(), "blobs/" + project.String()} {
		l := open(t, t.TempDir())
		check(t, l.Close())
		link(l, name)
		refusedUntouched(t, l.dir, "symbolic link")
	}
	for _, name := range []string{
		scratchDir, scratchDir + "/a", scratchDir + "/a/b", trashDir, trashDir + "/a", trashDir + "/a/b", spareFile,
		cacheDir, cacheDir + "/compiled", checkpointsDir, checkpointsDir + "/" + project.String(),
	} {
		// It is met first by a running node, and then at a start.
		l := open(t, t.TempDir())
		link(l, name)
		check(t, l.Remove(project))
		check(t, l.Close())
		link(l, name)
		l = open(t, l.dir)
		l.background.Wait()
		check(t, l.Close())
		if _, err := os.Readlink(filepath.Join(l.dir, name)); err == nil {
			t.Errorf("%s is still a link", name)
		}
	}
	if picture(t, outside) != before {
		t.Errorf("the folder outside was\n%sand is\n%s", before, picture(t, outside))
	}
}

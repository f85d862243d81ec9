package e2e

import (
	"archive/zip"
	"io/fs"
	"os"
	"testing"
)

// format1.zip is a volunteer's data folder from the first release, with a ticket
// to its throwaway mesh. One project is complete, and one has only its seals.
func TestDataFolderOfTheFirstReleaseOpensWhole(t *testing.T) {
	s := newScene(t)
	folder, err := zip.OpenReader("testdata/format1.zip")
	check(t, err)
	defer folder.Close()
	old, _ := s.gather(0)
	old.Kill()
	check(t, os.RemoveAll(old.Dir()))
	check(t, os.CopyFS(old.Dir(), folder))
	s.restart(old, 0)

	done := s.finish("done", s.try(sums(3000, 100)), old)
	if done.ID != "bafkreidy6w2hfbibju5evzklss3tumse4ahb5vmozcpruf4dhayuv6fqnq" || done.Digest != "bafkreigwbgl56q6md2ikg7wgezb3bxlmf5o5nzkjjiddacj4wgw3pewndm" {
		t.Errorf("%+v", done)
	}

	ticket, err := fs.ReadFile(folder, "ticket")
	check(t, err)
	info, err := old.Info(s.ctx)
	check(t, err)
	newcomer := s.join("newcomer", string(ticket), 1, "--peer", info.Addrs[0])
	id := s.status(old, "sealed").ID
	if sealed := s.finish(id, s.try(sums(200, 10)), old, newcomer); sealed.Computed != 2*sealed.Blocks {
		t.Errorf("the old seals did not count: %+v", sealed)
	}
	if copied := s.await(newcomer, done.ID, completed); copied.Digest != done.Digest {
		t.Errorf("the old records give digest %s", copied.Digest)
	}
}

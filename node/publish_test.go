package node

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/covey-mesh/covey/workpool"
	"github.com/covey-mesh/covey/workpool/project"
)

func TestInputsSpreadEvenIfTheUserStopsWaiting(t *testing.T) {
	publisher := start(t, "honest")
	guest := publisher.guest(t)
	// Whether the publish notices in time is a matter of chance, so there are several.
	for _, value := range strings.Fields("1 2 3 4 5 6") {
		spool, err := os.Create(filepath.Join(t.TempDir(), "spool"))
		if err != nil {
			t.Fatal(err)
		}
		defer spool.Close()
		files := project.NewUpload(spool)
		if err := files.Add("t.csv", false, strings.NewReader("a\n"+value+"\n")); err != nil {
			t.Fatal(err)
		}
		// The guest's loop is held, so that the publish waits for it.
		held, resume := make(chan struct{}), make(chan struct{})
		go guest.query(t.Context(), func() { close(held); <-resume })
		<-held
		ctx, cancel := context.WithCancel(t.Context())
		returned := make(chan struct{})
		go func() {
			defer close(returned)
			publisher.Publish(ctx, Submission{File: []byte("name='" + value + "'\nkernel='sum'\nblock_size=1\ntable='t.csv'"), Files: files})
		}()
		var p *workpool.Project
		await(t, "the project", func() bool { p, _ = publisher.find(ctx, value); return p != nil })
		cancel()
		<-returned
		close(resume)
		await(t, "the guest's copy", func() bool { return guest.ledger.Blobs(p.ID).Has(p.Manifest.Blobs()[0]) })
	}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(15 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

package app

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/node"
	"github.com/covey-mesh/covey/workpool/project"
)

// form receives a project file and its files into a submission.
type form struct {
	node       *node.Node
	submission *node.Submission
	dir        string
	spool      *os.File
}

func (f *form) receive(r *http.Request) (err error) {
	// The form's own buffer is too small for gigabytes.
	body := bufio.NewReaderSize(&roomReader{body: r.Body, makeRoom: f.node.MakeRoom}, 256<<10)
	r.Body = io.NopCloser(body)
	parts, err := r.MultipartReader()
	if err != nil {
		return err
	}
	if f.dir, err = f.node.Scratch(); err != nil {
		return err
	}
	if f.spool, err = os.Create(filepath.Join(f.dir, "upload")); err != nil {
		return err
	}
	s, upload := f.submission, project.NewUpload(f.spool)
	s.Files = upload
	var last string
	for count := 0; ; count++ {
		part, err := parts.NextPart()
		switch {
		case err == io.EOF && s.File == nil && count == 1: // a lone part may have any name
			content, _ := upload.Open(last)
			s.File, err = readProjectFile(content)
			return errors.Join(err, finish(body))
		case err == io.EOF && s.File == nil:
			return fmt.Errorf("the form has no part named %q, which is the project file", client.ProjectPart)
		case err == io.EOF:
			return finish(body)
		case err != nil:
		case s.File == nil && part.FormName() == client.ProjectPart:
			if s.File, err = readProjectFile(part); err == nil {
				err = project.Check(s.File, s.Sets, node.Kernels())
			}
		default:
			last = pathOf(part)
			err = upload.Add(last, part.Header.Get(client.ExecutableHeader) == "true", part)
		}
		if err != nil {
			return err
		}
	}
}

// roomReader ends an upload before it fills the disk, which would end the node.
type roomReader struct {
	body     io.Reader
	makeRoom func(written, coming int64) error
	received int64
}

func (r *roomReader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	// What has come is yet to be copied into blobs.
	if r.received += int64(n); r.received > project.MaxFileBytes {
		if full := r.makeRoom(int64(n), r.received); full != nil {
			return n, problem(http.StatusInsufficientStorage, "publishing takes twice the size of the files, and over %d MiB of them have come: %v", r.received>>20, full)
		}
	}
	return n, err
}

// finish reads a body to its end. Only then does the server notice if the caller gives up.
func finish(body io.Reader) error {
	_, err := io.Copy(io.Discard, body)
	return err
}

// pathOf is a part's name or, where a browser gives several files one name, its file name.
func pathOf(part *multipart.Part) string {
	name := part.FormName()
	if name == "file" || name == "files" {
		// FileName would drop the folders.
		if _, given, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition")); given["filename"] != "" {
			return given["filename"]
		}
	}
	return name
}

func (f *form) remove() {
	if f.spool != nil {
		f.spool.Close()
	}
	if f.dir != "" {
		os.RemoveAll(f.dir) // or else the node's next start does
	}
}

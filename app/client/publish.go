package client

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"

	"github.com/covey-mesh/covey/workpool/project"
)

const (
	// ProjectPart names the part of a form that holds the project file.
	ProjectPart = "project"
	// ExecutableHeader is "true" on a part whose file may be run.
	ExecutableHeader = "Covey-Executable"
)

// Submission is a project to publish.
type Submission struct {
	File []byte
	// Sets, Reuse and OnlyFailed are as in the flags of `covey publish`.
	Sets              []string
	Reuse, OnlyFailed string
	// Paths are those of Files to send, from project.Paths.
	Files project.Files
	Paths []project.Entry
}

// Publish starts a project whose file names no others, with sets as in --set.
func (c *Client) Publish(ctx context.Context, file []byte, sets ...string) (Outcome, error) {
	return c.Submit(ctx, Submission{File: file, Sets: sets})
}

// Submit starts a project, and streams its files to the node.
func (c *Client) Submit(ctx context.Context, s Submission) (o Outcome, err error) {
	body, out := io.Pipe()
	buffered := bufio.NewWriterSize(out, 256<<10)
	form, written := multipart.NewWriter(buffered), make(chan error, 1)
	go func() {
		err := s.write(form)
		if err == nil {
			err = buffered.Flush()
		}
		written <- err
		out.CloseWithError(err)
	}()
	query := url.Values{"set": s.Sets, "reuse": {s.Reuse}, "only_failed": {s.OnlyFailed}}
	response, err := c.sendAs(ctx, http.MethodPost, "/projects?"+query.Encode(), form.FormDataContentType(), body)
	body.Close()
	// A file that cannot be read is no fault of the node.
	if failed := <-written; err != nil && failed != nil && failed != io.ErrClosedPipe {
		err = failed
	}
	if err != nil {
		return o, err
	}
	err = decode(response, &o)
	return o, err
}

func (s *Submission) write(form *multipart.Writer) error {
	buffer := make([]byte, 256<<10)
	add := func(name, path string, executable bool, content io.Reader) error {
		header := textproto.MIMEHeader{"Content-Disposition": {mime.FormatMediaType("form-data", map[string]string{"name": name, "filename": path})}}
		if executable {
			header.Set(ExecutableHeader, "true")
		}
		part, err := form.CreatePart(header)
		if err == nil {
			_, err = io.CopyBuffer(part, struct{ io.Reader }{content}, buffer) // a file's WriteTo makes its own buffer
		}
		return err
	}
	if err := add(ProjectPart, "covey.toml", false, bytes.NewReader(s.File)); err != nil {
		return err
	}
	for _, e := range s.Paths {
		content, err := s.Files.Open(e.Path)
		if err != nil {
			return err
		}
		err = add("file", e.Path, e.Executable, content)
		if content.Close(); err != nil {
			return err
		}
	}
	return form.Close()
}

// AddTasks adds tasks, as JSON or CSV, to a project that the node published.
func (c *Client) AddTasks(ctx context.Context, ref string, tasks []byte) (Outcome, error) {
	return call[Outcome](ctx, c, http.MethodPost, projectPath(ref)+"/tasks", tasks)
}

package client

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"

	"github.com/covey-mesh/covey/workpool/project"
	"github.com/covey-mesh/covey/workpool/project/results"
)

const (
	// These come with results, and hold their project's ID and the state that it was in.
	ProjectHeader, StateHeader = "Covey-Project", "Covey-State"
	// FilesTrailer follows results, and counts the files that they name.
	FilesTrailer = "Covey-Files"

	// These are how many failures one request gets.
	DefaultFailures, MaxFailures = 20, 10_000
)

// ResultsOptions says which results are wanted, and how.
type ResultsOptions struct {
	// Format is csv, jsonl, parquet or png. Empty means csv.
	Format string
	// Folder begins the paths of files. Empty means "files".
	Folder string
	// Wait waits for the project to end. Partial accepts one that is not complete.
	Wait, Partial, Reduced bool
}

func (o ResultsOptions) choice() url.Values {
	return url.Values{"wait": {strconv.FormatBool(o.Wait)}, "partial": {strconv.FormatBool(o.Partial)}, "reduced": {strconv.FormatBool(o.Reduced)}}
}

// Results is a stream of results, which the caller must close.
type Results struct {
	// ID is the project's, and State is the state that it was in.
	ID       string
	State    project.State
	response *http.Response
}

// Read returns io.EOF only after the last result.
func (r *Results) Read(p []byte) (int, error) {
	n, err := r.response.Body.Read(p)
	if err != nil && err != io.EOF {
		err = fmt.Errorf("the results broke off, because the node stopped or could not read them: %w", err)
	}
	return n, err
}

// Files counts those that the results name, once all are read.
func (r *Results) Files() uint64 {
	n, _ := strconv.ParseUint(r.response.Trailer.Get(FilesTrailer), 10, 64)
	return n
}

// Close ends the stream.
func (r *Results) Close() error { return r.response.Body.Close() }

// Results returns a project's verified results, as soon as they begin to arrive.
func (c *Client) Results(ctx context.Context, ref string, o ResultsOptions) (*Results, error) {
	query := o.choice()
	query.Set("format", o.Format)
	query.Set("folder", o.Folder)
	return c.stream(ctx, projectPath(ref)+"/results?"+query.Encode())
}

// Files calls save with each file that Results names, without its folder.
func (c *Client) Files(ctx context.Context, ref string, o ResultsOptions, save func(name string, content io.Reader) error) error {
	stream, err := c.stream(ctx, projectPath(ref)+"/files?"+o.choice().Encode())
	if err != nil {
		return err
	}
	defer stream.Close()
	for archive := tar.NewReader(stream); ; {
		file, err := archive.Next()
		if err == io.EOF {
			return nil
		}
		if err == nil {
			err = save(path.Base(file.Name), archive)
		}
		if err != nil {
			return err
		}
	}
}

func (c *Client) stream(ctx context.Context, path string) (*Results, error) {
	response, err := c.send(ctx, http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	return &Results{response.Header.Get(ProjectHeader), project.State(response.Header.Get(StateHeader)), response}, nil
}

// Failures returns up to limit of a project's failed tasks, whatever its state.
func (c *Client) Failures(ctx context.Context, ref string, limit int) (results.Failures, error) {
	return call[results.Failures](ctx, c, http.MethodGet, projectPath(ref)+"/failures?limit="+strconv.Itoa(limit), nil)
}

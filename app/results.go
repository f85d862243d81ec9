package app

import (
	"archive/tar"
	"cmp"
	"context"
	"io"
	"mime"
	"net/http"
	"path"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/node"
	"github.com/covey-mesh/covey/workpool/project/reduce"
	"github.com/covey-mesh/covey/workpool/project/results"
)

const tarType, bytesType = "application/x-tar", "application/octet-stream"

func (s *server) resultsRoutes(api huma.API) {
	streams := func(path, id, summary string, types ...string) huma.Operation {
		op, content := operation(http.MethodGet, "/projects/{id}"+path, id, summary), map[string]*huma.MediaType{}
		for _, t := range types {
			content[t] = &huma.MediaType{Schema: fileSchema()}
		}
		op.Responses = map[string]*huma.Response{"200": {Description: "A stream. A failure part-way breaks the connection.", Content: content}}
		return op
	}
	huma.Register(api, streams("/results", "results", "Stream the verified results, in task order",
		results.CSV.ContentType(), results.JSONL.ContentType(), results.Parquet.ContentType(), results.PNG.ContentType()), s.results)
	huma.Register(api, streams("/files", "files", "Stream the files that the results name, as a tar archive", tarType), s.files)
	huma.Register(api, streams("/files/{task}/{output}", "file", "Download one file of a verified task", bytesType), s.file)
	route(api, operation(http.MethodGet, "/projects/{id}/failures", "failures", "List the first failed tasks"), s.failures)
}

func fileSchema() *huma.Schema { return &huma.Schema{Type: huma.TypeString, Format: "binary"} }

// Choice is which of a project's results are wanted. huma fills only exported embedded types.
type Choice struct {
	Ref
	Wait    bool `query:"wait" doc:"First wait for the project to end."`
	Partial bool `query:"partial" doc:"Accept a project that is not complete."`
	Reduced bool `query:"reduced" doc:"What [reduce] makes of the results, or a search's answer."`
}

// choose refuses reduced results that cannot exist before it waits for any.
func (s *server) choose(ctx context.Context, in Choice, format results.Format) (*node.Results, error) {
	if in.Reduced {
		r, err := s.node.Results(ctx, in.ID, false, true)
		if err == nil {
			err = reduce.Check(r.Map.Manifest, format)
		}
		if err != nil {
			return nil, err
		}
		in.ID = r.Status.ID
	}
	return s.node.Results(ctx, in.ID, in.Wait, in.Partial)
}

type resultsRequest struct {
	Choice
	Format string `query:"format" doc:"csv (the default), jsonl, parquet, or png for a stitched picture."`
	Folder string `query:"folder" maxLength:"4096" doc:"What the paths of files begin with: \"files\" by default."`
}

func (s *server) results(ctx context.Context, in *resultsRequest) (*huma.StreamResponse, error) {
	format, err := results.ParseFormat(cmp.Or(in.Format, string(results.CSV)))
	if err != nil {
		return nil, problem(http.StatusBadRequest, "%v", err)
	}
	in.Reduced = in.Reduced || format == results.PNG
	r, err := s.choose(ctx, in.Choice, format)
	if err != nil {
		return nil, problemOf(err)
	}
	return s.stream(r, format.ContentType(), func(w io.Writer, header http.Header) (err error) {
		header.Set("Trailer", client.FilesTrailer)
		files := &results.Files{Folder: cmp.Or(in.Folder, results.DefaultFolder)}
		if in.Reduced {
			err = reduce.Write(w, format, r.Set, r.Answer, files)
		} else {
			err = results.Write(w, format, r.Set, files)
		}
		header.Set(client.FilesTrailer, strconv.FormatUint(files.Count, 10))
		return err
	}), nil
}

func (s *server) files(ctx context.Context, in *Choice) (*huma.StreamResponse, error) {
	r, err := s.choose(ctx, *in, results.JSONL)
	if err != nil {
		return nil, problemOf(err)
	}
	return s.stream(r, tarType, func(w io.Writer, header http.Header) (err error) {
		download(header, results.DefaultFolder+".tar")
		archive := tar.NewWriter(w)
		files := &results.Files{Save: func(name, content string) error {
			err := archive.WriteHeader(&tar.Header{Name: path.Join(results.DefaultFolder, name), Size: int64(len(content)), Mode: 0o644, ModTime: r.Status.Created})
			if err == nil {
				_, err = io.WriteString(archive, content)
			}
			return err
		}}
		if in.Reduced {
			err = reduce.Write(io.Discard, results.JSONL, r.Set, r.Answer, files)
		} else {
			err = files.SaveAll(r.Set)
		}
		if err != nil {
			return err
		}
		return archive.Close()
	}), nil
}

type fileRequest struct {
	Ref
	Task   uint64 `path:"task"`
	Output string `path:"output" doc:"The output's name as the program wrote it, percent-encoded."`
}

func (s *server) file(ctx context.Context, in *fileRequest) (*huma.StreamResponse, error) {
	r, err := s.node.Results(ctx, in.ID, false, true)
	if err != nil {
		return nil, problemOf(err)
	}
	return s.stream(r, bytesType, func(w io.Writer, header http.Header) error {
		name, content, err := r.File(in.Task, in.Output)
		if err != nil {
			return err
		}
		if name == "" {
			return problem(http.StatusNotFound, "task %d has no verified output %.100q that is a file", in.Task, in.Output)
		}
		download(header, name)
		_, err = io.WriteString(w, content)
		return err
	}), nil
}

// download keeps a browser from showing a peer's file, and from running anything in it.
func download(header http.Header, name string) {
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	header.Add("Content-Security-Policy", "sandbox")
}

type failuresRequest struct {
	Ref
	Limit int `query:"limit" minimum:"1" maximum:"10000" doc:"How many to list: 20 by default."`
}

func (s *server) failures(ctx context.Context, in *failuresRequest) (results.Failures, error) {
	r, err := s.node.Results(ctx, in.ID, false, true)
	if err != nil {
		return results.Failures{}, err
	}
	return results.FirstFailures(r.Set, r.Status.FailedTasks, cmp.Or(in.Limit, client.DefaultFailures))
}

// stream answers with what write writes or, if that fails before its first byte, with a problem.
func (s *server) stream(r *node.Results, contentType string, write func(io.Writer, http.Header) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(c huma.Context) {
		_, w := humago.Unwrap(c)
		header, body := w.Header(), &watchedWriter{Writer: w}
		header.Set("Content-Type", contentType)
		header.Set(client.ProjectHeader, r.Status.ID)
		header.Set(client.StateHeader, string(r.Status.State))
		switch err := write(body, header); {
		case err == nil:
		case !body.begun:
			header.Del("Content-Disposition")
			writeProblem(w, problemOf(err))
		default:
			if c.Context().Err() == nil {
				s.log.Warn("cannot send results", "name", r.Status.Name, "error", err)
			}
			// A response that ended cleanly would pass for all of the results.
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
	}}
}

type watchedWriter struct {
	io.Writer
	begun bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.begun = true
	return w.Writer.Write(p)
}

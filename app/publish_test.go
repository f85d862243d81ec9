package app

import (
	"bytes"
	"encoding/json"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/node"
	"github.com/covey-mesh/covey/workpool/project"
)

const tableProject = "name = 'rows'\nkernel = 'sum'\ntable = 't.csv'\n"

// post sends a form, from its parts' names and contents in turn.
func (s served) post(query string, parts ...string) *http.Response {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for i := 0; i < len(parts); i += 2 {
		part, _ := form.CreateFormFile(parts[i], "upload")
		_, _ = io.WriteString(part, parts[i+1])
	}
	check(s.t, form.Close())
	return s.request("POST", "/api/v1/projects"+query, &body, "Content-Type", form.FormDataContentType())
}

func TestPublishForm(t *testing.T) {
	s := serve(t, 0)
	created := func(r *http.Response) (o client.Outcome) {
		check(t, json.Unmarshal([]byte(s.read(r, http.StatusCreated)), &o))
		return o
	}
	o := created(s.post("?set=b=[1,2,3,4]&set=name=x,y", "anything", smallProject))
	equal(t, o.Name, "x,y")
	equal(t, o.Tasks, 12)
	// This table is over the limit of other requests.
	large := "a\n" + strings.Repeat("123456789\n", 500_000)
	equal(t, created(s.post("?set=table=../t.csv", "../t.csv", large, "project", tableProject)).Tasks, 500_000)

	s.problem(s.post(""), http.StatusBadRequest, "project file")
	s.problem(s.post("", "a", smallProject, "b", ""), http.StatusBadRequest, `no part named "project"`)
	s.problem(s.post("", "project", tableProject, "a", "", "./a", ""), http.StatusBadRequest, "twice")
	s.problem(s.post("", "project", strings.Repeat("#", project.MaxFileBytes+1)), http.StatusRequestEntityTooLarge, "4 MiB")
	s.problem(s.post("", "project", tableProject), http.StatusUnprocessableEntity, "a part of the form")
}

func TestTheNodeReadsNoPathThatARequestNames(t *testing.T) {
	s, path := serve(t, 0), filepath.Join(t.TempDir(), "t.csv")
	check(t, os.WriteFile(path, []byte("a\n1\n"), 0o600))
	file := "kernel = 'sum'\ntable = '" + path + "'"
	s.problem(s.post("", "project", file), http.StatusUnprocessableEntity, "no file is there")
	s.problem(s.request("POST", "/api/v1/projects", strings.NewReader(file)), http.StatusUnprocessableEntity, "multipart")
}

// endless is a folder whose every file never ends.
type endless struct{ project.Files }

func (endless) Open(string) (io.ReadCloser, error) { return io.NopCloser(endless{}), nil }
func (endless) Read(p []byte) (int, error)         { return len(p), nil }

func TestAMistakeIsFoundBeforeTheFilesAreSent(t *testing.T) {
	s := serve(t, 0)
	_, err := s.Submit(t.Context(), client.Submission{File: []byte(tableProject + "verify.qourum = 1"), Files: endless{}, Paths: []project.Entry{{Path: "big"}}})
	if err == nil || !strings.Contains(err.Error(), `did you mean "quorum"`) {
		t.Errorf("got %v", err)
	}
}

func TestAnUploadStopsShortOfAFullDisk(t *testing.T) {
	const free = 100 << 20
	r := &roomReader{body: endless{}}
	r.makeRoom = func(_, coming int64) error {
		if coming > free-r.received {
			return io.ErrShortWrite
		}
		return nil
	}
	n, err := io.Copy(io.Discard, r)
	equal(t, problemOf(err).Status, http.StatusInsufficientStorage)
	equal(t, n>>20, free/2>>20)
}

func TestSubmitAndAdd(t *testing.T) {
	s, dir := serve(t, 1), t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "ré (1).csv"), []byte("id;a\nx;1,5\ny;2\n"), 0o600))
	submission := client.Submission{File: []byte(tableProject + "params.b = 10"), Sets: []string{"table=ré (1).csv"}, Files: project.Dir(dir)}
	_, paths, err := project.Paths(submission.File, submission.Sets, project.Env{Kernels: node.Kernels(), Files: submission.Files})
	check(t, err)
	submission.Paths = paths
	o, err := s.Submit(t.Context(), submission)
	check(t, err)
	equal(t, strings.Contains(strings.Join(o.Warnings, "\n"), `"id"`), true)
	o, err = s.AddTasks(t.Context(), "rows", []byte(`[{"id": "z", "a": 3}]`))
	check(t, err)
	equal(t, o.Tasks, 3)
	equal(t, s.get("/api/v1/projects/rows/results?wait=1"), "task,id,a,b,sum,error\n0,x,1.5,10,11.5,\n1,y,2,10,12,\n2,z,3,10,13,\n")

	add := func(body string) *http.Response {
		return s.request("POST", "/api/v1/projects/rows/tasks", strings.NewReader(body), "Expect", "100-continue")
	}
	s.problem(add(`{"a": 1}`+strings.Repeat(" ", 2*project.MaxFileBytes)), http.StatusBadRequest, `"id" is missing`)
	s.problem(add(strings.Repeat(" ", project.MaxTasksBody+1)), http.StatusRequestEntityTooLarge, "32 MiB")

	check(t, os.Remove(filepath.Join(dir, "ré (1).csv")))
	if _, err := s.Submit(t.Context(), submission); !os.IsNotExist(err) {
		t.Errorf("a file that is gone: got %v", err)
	}
}

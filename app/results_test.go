//go:build unix

package app

import (
	"archive/tar"
	"io"
	"net/http"
	"strings"
	"testing"
)

const (
	pagesProject = "name = 'pages'\ncommand = ['sh', 'pages.sh']\nfiles = ['pages.sh']\nblock_size = 1\n[params]\nn = [0, 1, 2]\n[reduce]\nsum = 'v'\n"
	pagesScript  = `read line; case $line in
*0*) echo '{"v": [1], "a/b": {"name": "é.html", "base64": "PHNjcmlwdD4="}}';;
*1*) echo '{"v": [1, 2]}';;
*) printf 'why \302\233\n' >&2; exit 3;;
esac`
)

func TestFilesAndFailuresOfAProgram(t *testing.T) {
	s := serve(t, 1)
	s.read(s.post("", "project", pagesProject, "pages.sh", pagesScript), http.StatusCreated)
	get := func(path string) *http.Response { return s.request(http.MethodGet, "/api/v1/projects/pages"+path, nil) }

	r := get("/results?wait=true")
	equal(t, s.read(r, http.StatusOK), "task,n,v,a/b,error\n0,0,[1],files/0-é.html,\n1,1,\"[1,2]\",,\n2,2,,,the kernel exited with status 3\n")
	equal(t, r.Trailer.Get("Covey-Files"), "1")

	archive := tar.NewReader(get("/files").Body)
	file, err := archive.Next()
	check(t, err)
	content, err := io.ReadAll(archive)
	check(t, err)
	equal(t, file.Name+" "+string(content), "files/0-é.html <script>")
	_, err = archive.Next()
	equal(t, err, io.EOF)

	r = get("/files/0/a%2Fb")
	equal(t, s.read(r, http.StatusOK), "<script>")
	equal(t, r.Header.Get("Content-Type"), "application/octet-stream")
	equal(t, r.Header.Get("Content-Disposition"), "attachment; filename*=utf-8''%C3%A9.html")
	equal(t, r.Header.Values("Content-Security-Policy")[1], "sandbox")
	for _, path := range []string{"/files/0/v", "/files/1/a%2Fb", "/files/99/a%2Fb"} {
		s.problem(get(path), http.StatusNotFound, "is a file")
	}

	equal(t, strings.TrimSpace(s.read(get("/failures"), http.StatusOK)),
		`{"failed_tasks":1,"failures":[{"task":2,"input":{"n":2},"error":"the kernel exited with status 3","stderr":"why \u009b"}]}`)
	s.problem(get("/failures?limit=10001"), http.StatusUnprocessableEntity, "limit")
	// This shows only once the results have been read.
	s.problem(get("/results?reduced=true"), http.StatusConflict, "task 1 gave an array of 2")
}

func TestMissingReducedResultsAreRefusedWithoutWaiting(t *testing.T) {
	s := serve(t, 0)
	s.publish()
	s.problem(s.request(http.MethodGet, "/api/v1/projects/small/results?wait=true&reduced=true", nil), http.StatusConflict, "no [reduce]")
	s.problem(s.request(http.MethodGet, "/api/v1/projects/small/results?wait=true&format=png", nil), http.StatusConflict, `no "stitch"`)
	equal(t, strings.TrimSpace(s.get("/api/v1/projects/small/failures")), `{"failed_tasks":0,"failures":[]}`)
}

package project

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/covey-mesh/covey/ledger/record"
)

// source is a file that is to be shipped, and its name in the working folder.
type source struct {
	Entry
	name string
}

// errNoFiles ends the reading of a project file that came without its files.
var errNoFiles = errors.New("it did not come with the project file: send both in a multipart form")

// unreadable blames a key for a file that it names.
func unreadable(v *value, file string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok && !strings.Contains(e.Path, file+"/") {
		err = e.Err
	}
	mistake := v.errorf("names %s, but %s", quote(file), escaped(err.Error()))
	mistake.cause = err
	return mistake
}

func (p *parser) list(v *value, at string, depth int) ([]Entry, error) {
	if p.Files == nil {
		return nil, unreadable(v, at, errNoFiles)
	}
	found, err := p.Files.List(at, depth)
	if err != nil {
		return nil, unreadable(v, at, err)
	}
	return found, nil
}

func readPath(v *value) (string, error) {
	written, err := readText(v, func(s string) error {
		if err := checkName(s, maxUploadPath); err != nil {
			return errors.New(err.Error() + "; write a path with / between folders")
		}
		return nil
	})
	return cleanPath(written), err
}

// findOne returns the one file that a key names.
func (p *parser) findOne(v *value) (Entry, error) {
	at, err := readPath(v)
	if err != nil {
		return Entry{}, err
	}
	found, err := p.list(v, at, 0)
	if err != nil {
		return Entry{}, err
	}
	if len(found) == 0 {
		return Entry{}, p.notFound(v, at)
	}
	return found[0], nil
}

func (p *parser) notFound(v *value, at string) error {
	var beside []string
	near, _ := p.Files.List(path.Dir(at), 1)
	// What is yet to be built is no misspelling of its source.
	built := path.Ext(at) == ".wasm" || path.Ext(at) == ".exe"
	for _, e := range near[:min(len(near), maxKeys)] {
		if !built || path.Ext(e.Path) == path.Ext(at) {
			beside = append(beside, path.Base(e.Path))
		}
	}
	hint := "; paths start from the project file's folder"
	switch _, uploaded := p.Files.(*Upload); {
	case uploaded:
		hint = "; each file is a part of the form, named by its path"
	case strings.HasPrefix(at, "~/"):
		hint = `; write your home folder's path in place of "~"`
	case built:
		hint = "; has it been built? Paths start from the project file's folder"
	}
	if likely := Suggest(path.Base(at), beside); likely != "" {
		hint = "; did you mean " + quote(path.Join(path.Dir(at), likely)) + "?"
	}
	return v.errorf("names %s, but no file is there%s", quote(at), hint)
}

// find returns, in natural order, the files that a path, a folder or a glob stands for.
func (p *parser) find(v *value) ([]source, error) {
	at, err := readPath(v)
	if err != nil {
		return nil, err
	}
	// What lies outside keeps its name from its last folder on or, in a glob, from the first wildcard on.
	root := path.Dir(at)
	if path.Base(at) == ".." {
		root = at
	}
	// A name with brackets may be just that.
	found, err := p.list(v, at, maxPathDepth)
	if len(found) == 0 && strings.ContainsAny(at, "*?[{") {
		var pattern string
		root, pattern = doublestar.SplitPattern(at)
		found, err = p.glob(v, root, pattern)
	}
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, p.notFound(v, at)
	}
	sources := make([]source, len(found))
	for i, e := range found {
		sources[i] = sourceOf(e, root)
	}
	slices.SortFunc(sources, func(a, b source) int { return naturalOrder(a.name, b.name) })
	return sources, nil
}

func sourceOf(e Entry, root string) source {
	name := e.Path
	if outside(name) {
		name = below(root, name)
	}
	// macOS may store an accent apart from its letter, but nobody types it so.
	return source{e, norm.NFC.String(name)}
}

func (p *parser) glob(v *value, root, pattern string) ([]Entry, error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, v.errorf("has the pattern %s, in which a bracket is not closed", quote(pattern))
	}
	depth := strings.Count(pattern, "/") + 1
	if strings.Contains(pattern, "**") {
		depth = maxPathDepth
	}
	found, err := p.list(v, root, depth)
	return slices.DeleteFunc(found, func(e Entry) bool { return !doublestar.MatchUnvalidated(pattern, below(root, e.Path)) }), err
}

// admit gives a file its place in the working folder.
func admit(v *value, taken workingFolder, s source) error {
	if err := taken.add(s.name); err != nil {
		return v.errorf("ships %s, which %v", quote(s.name), err)
	}
	if s.Size > record.MaxBlob {
		return v.errorf("ships %s, which is over the limit of %d GiB for one file", quote(s.name), record.MaxBlob>>30)
	}
	return nil
}

// store makes a blob of a file. A dry run only makes sure that it can be read.
func (p *parser) store(v *value, e Entry, dry bool) (record.Blob, error) {
	if p.stored += e.Size; p.stored > MaxUploadBytes {
		return record.Blob{}, v.errorf("takes the project's files over the limit of %d GiB", MaxUploadBytes>>30)
	}
	content, err := p.open(v, e)
	if err != nil {
		return record.Blob{}, err
	}
	defer content.Close()
	if dry {
		return record.Blob{Size: e.Size}, nil
	}
	return p.Put(content)
}

func (p *parser) open(v *value, e Entry) (io.ReadCloser, error) {
	content, err := p.Files.Open(e.Path)
	if err != nil {
		return nil, unreadable(v, e.Path, err)
	}
	if p.used != nil {
		p.used[e.Path] = e
	}
	return content, nil
}

package wasi

import (
	"path"
	"slices"
	"strings"
)

// rootNumber is the descriptor of the working folder, which is the guest's "/".
const rootNumber = 3

func isRoot(d *descriptor, a args) bool { return a.u32(0) == rootNumber && d.Node == root }

func (s *System) rootNameSize(d *descriptor, a args) errno {
	if !isRoot(d, a) {
		return badFile
	}
	le.PutUint32(s.record(a.u32(1), 8)[4:], 1)
	return success
}

func (s *System) rootName(d *descriptor, a args) errno {
	if !isRoot(d, a) {
		return badFile
	}
	copy(s.bytes(a.u32(1), uint64(a.u32(2))), "/")
	return success
}

// find resolves the path that a call has as its third and fourth arguments.
func (s *System) find(from *descriptor, a args) (int32, errno) {
	const maxPath = 4096
	switch {
	case s.folder.typeOf(from.Node) != typeFolder:
		return 0, notFolder
	case a.u32(3) > maxPath:
		return 0, nameTooLong
	}
	name := string(s.bytes(a.u32(2), uint64(a.u32(3))))
	i, found := s.folder.byPath[path.Join(s.folder.nodes[from.Node].path, name)]
	switch {
	case !found || name == "":
		return 0, notFound
	case strings.HasSuffix(name, "/") && s.folder.typeOf(i) != typeFolder:
		return 0, notFolder
	}
	return i, success
}

func (s *System) openPath(from *descriptor, a args) errno {
	const create, onlyFolder, exclusive, truncate = 1, 2, 4, 8
	flags := a.u32(4)
	if flags&(create|exclusive|truncate) != 0 || a[5]&rightToWrite != 0 {
		return readOnly
	}
	i, failure := s.find(from, a)
	if failure != success {
		return failure
	}
	if flags&onlyFolder != 0 && s.folder.typeOf(i) != typeFolder {
		return notFolder
	}
	number := slices.IndexFunc(s.open, func(d descriptor) bool { return d.Node == closed })
	if number < 0 {
		if number = len(s.open); number == maxOpen {
			return tooManyOpen
		}
		s.open = append(s.open, descriptor{})
	}
	s.open[number] = descriptor{Node: i}
	return s.put32(a.u32(8), number)
}

func (s *System) statPath(from *descriptor, a args) errno {
	i, failure := s.find(from, a)
	if failure != success {
		return failure
	}
	return s.stat(i, a.u32(4))
}

// inode is never 0, which C takes for a deleted entry.
func inode(i int32) uint64 { return uint64(i - closed) }

func (s *System) stat(i int32, at uint32) errno {
	out := s.record(at, 64)
	le.PutUint64(out[8:], inode(i))
	out[16] = s.folder.typeOf(i)
	out[24] = 1 // links
	le.PutUint64(out[32:], uint64(s.folder.size(i)))
	for time := range slices.Chunk(out[40:], 8) {
		le.PutUint64(time, epoch)
	}
	return success
}

// list fills a buffer with entries, and cuts the last one short if it must.
func (s *System) list(d *descriptor, a args) errno {
	if s.folder.typeOf(d.Node) != typeFolder {
		return notFolder
	}
	n := &s.folder.nodes[d.Node]
	out, used := s.bytes(a.u32(1), uint64(a.u32(2))), 0
	for at := a[3]; at < uint64(len(n.children)+2) && used < len(out); at++ {
		i, name := d.Node, "."
		if at == 1 {
			i, name = n.parent, ".."
		} else if at > 1 {
			i = n.children[at-2]
			name = path.Base(s.folder.nodes[i].path)
		}
		var entry [24]byte
		le.PutUint64(entry[:], at+1)
		le.PutUint64(entry[8:], inode(i))
		le.PutUint32(entry[16:], uint32(len(name)))
		entry[20] = s.folder.typeOf(i)
		used += copy(out[used:], entry[:])
		used += copy(out[used:], name)
	}
	return s.put32(a.u32(4), used)
}

package wasi

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
)

// node is a file or folder.
type node struct {
	path string
	// local is empty for a folder.
	local    string
	parent   int32
	children []int32
	// size is -1 until it is needed.
	size int64
}

// folder is the working folder. Its nodes are numbered in the order of their
// paths, and a guest's path only ever selects one: it never reaches the host.
type folder struct {
	nodes  []node
	byPath map[string]int32
	// reading has the host's files that are open.
	reading map[int32]*os.File
}

func newFolder(files map[string]string) folder {
	f := folder{nodes: []node{{path: "/"}}, byPath: map[string]int32{"/": root}, reading: map[int32]*os.File{}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if i := f.add(path.Join("/", name)); i != root {
			f.nodes[i].local, f.nodes[i].size = files[name], -1
		}
	}
	return f
}

func (f *folder) add(name string) int32 {
	if i, known := f.byPath[name]; known {
		return i
	}
	parent := f.add(path.Dir(name))
	i := int32(len(f.nodes))
	f.nodes, f.byPath[name] = append(f.nodes, node{path: name, parent: parent}), i
	f.nodes[parent].children = append(f.nodes[parent].children, i)
	return i
}

const (
	typeUnknown  = 0
	typeTerminal = 2
	typeFolder   = 3
	typeFile     = 4
)

func (f *folder) typeOf(i int32) byte {
	switch {
	case i == stdout:
		// C then flushes each line, so a crash loses no finished task.
		return typeTerminal
	case i < 0:
		return typeUnknown
	case f.nodes[i].local == "":
		return typeFolder
	}
	return typeFile
}

// must ends the guest on a fault of the device, which it must not see and vote on.
func (n *node) must(err error) {
	if err != nil {
		panic(fmt.Errorf("cannot read the kernel's file %q: %w", n.path[1:], err))
	}
}

func (n *node) measure() error {
	if n.size >= 0 {
		return nil
	}
	info, err := os.Stat(n.local)
	if err == nil {
		n.size = info.Size()
	}
	return err
}

func (f *folder) size(i int32) int64 {
	if i < 0 {
		return 0
	}
	n := &f.nodes[i]
	n.must(n.measure())
	return n.size
}

// readAt fills p as far as the file goes.
func (f *folder) readAt(i int32, p []byte, offset int64) int {
	if p = p[:max(0, min(int64(len(p)), f.size(i)-offset))]; len(p) == 0 {
		return 0
	}
	n, file := &f.nodes[i], f.reading[i]
	if file == nil {
		const mostOpen = 32
		if len(f.reading) == mostOpen {
			f.close()
		}
		var err error
		file, err = os.Open(n.local)
		n.must(err)
		f.reading[i] = file
	}
	_, err := io.ReadFull(io.NewSectionReader(file, offset, int64(len(p))), p)
	n.must(err)
	return len(p)
}

func (f *folder) close() {
	for _, file := range f.reading {
		file.Close()
	}
	clear(f.reading)
}

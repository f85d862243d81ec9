// Package wasi is the system that a guest sees: WASI preview 1, with the same
// answers on every device, and a state that can be saved. wazero's own shows
// the host's file metadata, and keeps its open files private.
package wasi

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/covey-mesh/covey/kernels"
)

// Module is the name that guests import Functions from.
const Module = "wasi_snapshot_preview1"

var le = binary.LittleEndian

type errno uint64

const (
	success     errno = 0
	badFile     errno = 8
	invalid     errno = 28
	isFolder    errno = 31
	tooManyOpen errno = 33
	nameTooLong errno = 37
	notFound    errno = 44
	notFolder   errno = 54
	unsupported errno = 58
	readOnly    errno = 69
	notSeekable errno = 70
)

// Exit is what a Function panics with when the guest exits.
type Exit uint32

func (Exit) Error() string { return "the guest exited" }

// System is the world of one instance.
type System struct {
	// Memory is the guest's. Its owner keeps it up to date as it grows.
	Memory []byte

	env            []string
	seed           [32]byte
	stdin          *bufio.Reader
	stdout, stderr io.Writer
	folder         folder
	counters
	open []descriptor
}

type counters struct {
	// Clock is in nanoseconds, Draws counts calls for randomness, and Read is
	// how many bytes of standard input the guest has had.
	Clock, Draws, Read uint64
}

// New returns the system as a guest first finds it.
func New(start kernels.Start, env ...string) *System {
	return &System{
		env: env, seed: start.Seed, stdin: bufio.NewReader(start.Stdin), stdout: start.Stdout, stderr: start.Stderr,
		folder: newFolder(start.Files),
		open:   []descriptor{{Node: stdin}, {Node: stdout}, {Node: stderr}, {Node: root}},
	}
}

// Close releases the host's files.
func (s *System) Close() { s.folder.close() }

// Function is one call of WASI. To end the guest, Call panics with an error.
type Function struct {
	// Params and Results have an i for each i32, and an I for each i64.
	Params, Results string
	Call            func(s *System, stack []uint64)
}

// args are a call's. The upper half of an i32 is not defined.
type args []uint64

func (a args) u32(i int) uint32 { return uint32(a[i]) }

func call(params string, f func(*System, args) errno) Function {
	return Function{params, "i", func(s *System, stack []uint64) { stack[0] = uint64(f(s, stack)) }}
}

func always(params string, answer errno) Function {
	return call(params, func(*System, args) errno { return answer })
}

// Functions returns all of WASI, by name.
func Functions() map[string]Function {
	arguments := []string{"kernel"}
	return map[string]Function{
		"args_get":          call("ii", func(s *System, a args) errno { return s.putStrings(arguments, a) }),
		"args_sizes_get":    call("ii", func(s *System, a args) errno { return s.putSizes(arguments, a) }),
		"environ_get":       call("ii", func(s *System, a args) errno { return s.putStrings(s.env, a) }),
		"environ_sizes_get": call("ii", func(s *System, a args) errno { return s.putSizes(s.env, a) }),
		"proc_exit":         {"i", "", func(_ *System, stack []uint64) { panic(Exit(stack[0])) }},

		"clock_res_get":  call("ii", func(s *System, a args) errno { return s.put64(a.u32(1), tick) }),
		"clock_time_get": call("iIi", (*System).time),
		"poll_oneoff":    call("iiii", (*System).poll),
		"random_get":     call("ii", (*System).random),

		"fd_close":            onFile("i", (*System).closeFile),
		"fd_fdstat_get":       onFile("ii", (*System).describe),
		"fd_filestat_get":     onFile("ii", func(s *System, d *descriptor, a args) errno { return s.stat(d.Node, a.u32(1)) }),
		"fd_pread":            onFile("iiiIi", (*System).readAt),
		"fd_prestat_dir_name": onFile("iii", (*System).rootName),
		"fd_prestat_get":      onFile("ii", (*System).rootNameSize),
		"fd_read":             onFile("iiii", (*System).read),
		"fd_readdir":          onFile("iiiIi", (*System).list),
		"fd_renumber":         onFile("ii", (*System).renumber),
		"fd_seek":             onFile("iIii", func(s *System, d *descriptor, a args) errno { return s.seek(d, int64(a[1]), a.u32(2), a.u32(3)) }),
		"fd_tell":             onFile("ii", func(s *System, d *descriptor, a args) errno { return s.seek(d, 0, io.SeekCurrent, a.u32(1)) }),
		"fd_write":            onFile("iiii", (*System).write),
		"path_filestat_get":   onFile("iiiii", (*System).statPath),
		"path_open":           onFile("iiiiiIIii", (*System).openPath),

		"fd_advise":            always("iIIi", success),
		"fd_datasync":          always("i", success),
		"fd_fdstat_set_flags":  always("ii", success),
		"fd_fdstat_set_rights": always("iII", success),
		"fd_sync":              always("i", success),
		"sched_yield":          always("", success),
		"path_readlink":        always("iiiiii", invalid),

		"fd_allocate":             always("iII", readOnly),
		"fd_filestat_set_size":    always("iI", readOnly),
		"fd_filestat_set_times":   always("iIIi", readOnly),
		"fd_pwrite":               always("iiiIi", readOnly),
		"path_create_directory":   always("iii", readOnly),
		"path_filestat_set_times": always("iiiiIIi", readOnly),
		"path_link":               always("iiiiiii", readOnly),
		"path_remove_directory":   always("iii", readOnly),
		"path_rename":             always("iiiiii", readOnly),
		"path_symlink":            always("iiiii", readOnly),
		"path_unlink_file":        always("iii", readOnly),

		"proc_raise":    always("i", unsupported),
		"sock_accept":   always("iii", unsupported),
		"sock_recv":     always("iiiiii", unsupported),
		"sock_send":     always("iiiii", unsupported),
		"sock_shutdown": always("ii", unsupported),
	}
}

// bytes returns a piece of the guest's memory.
func (s *System) bytes(at uint32, size uint64) []byte {
	if uint64(at)+size > uint64(len(s.Memory)) {
		panic(kernels.Crash("the kernel crashed: it gave the system an address outside its memory"))
	}
	return s.Memory[at:][:size]
}

// record returns a zeroed piece of the guest's memory.
func (s *System) record(at uint32, size uint64) []byte {
	b := s.bytes(at, size)
	clear(b)
	return b
}

func (s *System) put32(at uint32, v int) errno {
	le.PutUint32(s.bytes(at, 4), uint32(v))
	return success
}

func (s *System) put64(at uint32, v uint64) errno {
	le.PutUint64(s.bytes(at, 8), v)
	return success
}

func (s *System) putSizes(list []string, a args) errno {
	size := 0
	for _, text := range list {
		size += len(text) + 1
	}
	s.put32(a.u32(0), len(list))
	return s.put32(a.u32(1), size)
}

func (s *System) putStrings(list []string, a args) errno {
	at := a.u32(1)
	for i, text := range list {
		s.put32(a.u32(0)+uint32(4*i), int(at))
		copy(s.record(at, uint64(len(text)+1)), text)
		at += uint32(len(text) + 1)
	}
	return success
}

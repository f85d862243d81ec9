package command

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/covey-mesh/covey/kernels/internal/process"
)

// File is a file in a program's working folder.
type File struct {
	// Name is a relative path, with slashes. Path is the local file that has the content.
	Name, Path string
	Executable bool
}

// Workspace is the folder in which one runner starts commands. It has its own
// copies of their files, which it keeps for as long as they are wanted and unchanged.
type Workspace struct {
	// Path is absolute, and has no links.
	Path   string
	copies map[string]copied
}

type copied struct {
	File
	info fs.FileInfo
}

func (w *Workspace) working() string { return filepath.Join(w.Path, "work") }

// shortcut is a link to the temporary folder, whose own path may be too long for a socket in it.
func (w *Workspace) shortcut() string {
	const unique = 12
	return filepath.Join(os.TempDir(), "covey-"+w.Path[len(w.Path)-unique:])
}

// temporary names a folder for temporary files that is measured and emptied with the rest.
func (w *Workspace) temporary() string {
	folder, link := filepath.Join(w.Path, "tmp"), w.shortcut()
	_ = os.Symlink(folder, link) // it may be there already, and Windows may refuse
	if target, _ := os.Readlink(link); target == folder {
		return link
	}
	return folder
}

// Reset leaves the working folder with these files and nothing else, and the temporary one empty.
func (w *Workspace) Reset(files []File) error {
	wanted, folders := make(map[string]File, len(files)), map[string]bool{".": true}
	for _, f := range files {
		if !fs.ValidPath(f.Name) || !filepath.IsLocal(f.Name) {
			return fmt.Errorf("%q is not a name in the working folder", f.Name)
		}
		name := "work/" + f.Name
		for wanted[name] = f; !folders[path.Dir(name)]; name = path.Dir(name) {
			folders[path.Dir(name)] = true
		}
	}
	folders["work"], folders["tmp"] = true, true
	if len(w.copies) > 0 && process.InMemory(w.Path) {
		w.copies = nil // there, a write to a mapped file leaves its time unchanged
	}
	kept := make(map[string]copied, len(files))
	err := fs.WalkDir(os.DirFS(w.Path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		local := filepath.Join(w.Path, name)
		if entry.IsDir() && folders[name] {
			return os.Chmod(local, 0o700)
		}
		if c, ok := w.copies[name]; ok && c.File == wanted[name] && c.unchanged(entry) {
			kept[name] = c
			return nil
		}
		if err = removeAll(local); err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
	w.copies = kept
	for name, f := range wanted {
		if _, ok := kept[name]; !ok && err == nil {
			err = w.copy(name, f)
		}
	}
	return cmp.Or(err, os.MkdirAll(w.working(), 0o700), os.MkdirAll(filepath.Join(w.Path, "tmp"), 0o700))
}

func (c copied) unchanged(entry fs.DirEntry) bool {
	now, err := entry.Info()
	return err == nil && same(now, c.info)
}

// copy shares the disk's blocks where the file system can. A link would let a command write to the source.
func (w *Workspace) copy(name string, f File) error {
	source, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer source.Close()
	if info, err := source.Stat(); err == nil && info.Size() > process.Room(w.Path) {
		return ErrDiskFull
	}
	local, mode := filepath.Join(w.Path, name), fs.FileMode(0o600)
	if f.Executable {
		mode = 0o700
	}
	if err := os.MkdirAll(filepath.Dir(local), 0o700); err != nil {
		return err
	}
	target, err := os.OpenFile(local, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	// The time is the same on every device, yet shows a write or another file moved here.
	written := time.Unix(1e9+int64(crc32.ChecksumIEEE([]byte(name))>>4), 0)
	if err := cmp.Or(err, target.Close(), os.Chtimes(local, written, written)); err != nil {
		return err
	}
	info, err := os.Lstat(local)
	if err == nil {
		w.copies[name] = copied{f, info}
	}
	return err
}

// removeAll also removes folders that a command made read-only.
func removeAll(name string) error {
	if os.RemoveAll(name) == nil {
		return nil
	}
	_ = filepath.WalkDir(name, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(name)
}

// Shipped counts the bytes of the files that Reset left.
func (w *Workspace) Shipped() (bytes int64) {
	for _, c := range w.copies {
		bytes += c.info.Size()
	}
	return bytes
}

// Size counts the bytes of all the files that are there now.
func (w *Workspace) Size() (bytes int64) {
	_ = filepath.WalkDir(w.Path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

// Scrub removes the workspace's path, which differs between devices, from a message.
func (w *Workspace) Scrub(message string) string {
	const separator = string(filepath.Separator)
	return strings.NewReplacer(w.working()+separator, "", w.working(), ".", w.Path, "..", w.shortcut(), filepath.Join("..", "tmp")).Replace(message)
}

// errNoFile reports an output that is not a plain file inside the working folder.
var errNoFile = errors.New("is not a file inside the working folder")

// Open opens a file that a command wrote, and returns its size.
func (w *Workspace) Open(name string) (*os.File, int64, error) {
	root, err := os.OpenRoot(w.working())
	if err != nil {
		return nil, 0, errNoFile
	}
	defer root.Close()
	// Opening a named pipe would wait for ever.
	info, err := root.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0, errNoFile
	}
	f, err := root.Open(name)
	return f, info.Size(), err
}

package netlab

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

const threadNamespace = "/proc/thread-self/ns/net"

func newNamespace() (file *os.File, err error) {
	err = visit(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		file, err = os.Open(threadNamespace)
		return err
	})
	return file, err
}

func inNamespace(file *os.File, f func() error) error {
	return visit(func() error { return join(file) }, f)
}

func join(file *os.File) error { return unix.Setns(int(file.Fd()), unix.CLONE_NEWNET) }

// visit calls f on a thread that has left its namespace, and then brings the thread back.
func visit(leave, f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open(threadNamespace)
	if err != nil {
		return err
	}
	defer home.Close()
	if err := leave(); err != nil {
		return err
	}
	defer func() {
		if err := join(home); err != nil {
			panic(err) // other goroutines would run in the lab
		}
	}()
	return f()
}

// openTap makes a device whose frames are read from and written to the file, and which ends with it.
func openTap(name string) (*os.File, error) {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return nil, err
	}
	request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), name), nil
}

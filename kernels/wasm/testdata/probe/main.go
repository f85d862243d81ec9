// Probe is a plain program that does what each line of its input says.
package main

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

var hoard [][]byte

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		verb, name, _ := strings.Cut(lines.Text(), " ")
		if answer, err := do(verb, name); err != nil {
			fmt.Println("error:", err)
		} else {
			fmt.Println(answer)
		}
	}
}

func do(verb, name string) (answer any, err error) {
	switch verb {
	case "read":
		data, err := os.ReadFile(name)
		return string(data), err
	case "write":
		return "done", os.WriteFile(name, []byte("changed"), 0o644)
	case "update":
		return os.OpenFile(name, os.O_RDWR, 0)
	case "remove":
		return "done", os.Remove(name)
	case "mkdir":
		return "done", os.Mkdir(name, 0o755)
	case "walk":
		var all []string
		err := filepath.Walk(name, func(path string, info fs.FileInfo, err error) error {
			if err == nil {
				all = append(all, fmt.Sprint(path, " ", info.Size(), " ", info.Sys().(*syscall.Stat_t).Ino, " ", info.ModTime().Year()))
			}
			return err
		})
		return strings.Join(all, ", "), err
	case "dial":
		return net.Dial("tcp", name)
	case "accept":
		fd, _, err := syscall.Accept(3)
		return fd, err
	case "world":
		return fmt.Sprint(os.Args, os.Environ()), nil
	case "sleep":
		go time.Sleep(time.Minute)
		time.Sleep(24 * time.Hour)
		return time.Now().UTC().Format(time.DateTime), nil
	case "random":
		return fmt.Sprint(rand.Text(), " ", time.Now().UnixNano()), nil
	case "hog":
		for {
			hoard = append(hoard, make([]byte, 1<<20))
		}
	}
	panic("no such verb")
}

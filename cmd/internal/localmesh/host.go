package localmesh

import (
	"context"
	"io"
	"net"
	"os/exec"
	"strings"
)

// Host is a device with a network of its own, such as one of netlab's.
type Host interface {
	Command(program string, args ...string) *exec.Cmd
	Dial(ctx context.Context, network, address string) (net.Conn, error)
}

// reachAPI points the node's client at a port of this device's loopback, which
// leads to the API on the host's loopback for as long as the process runs.
func (n *Node) reachAPI() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	api, exited := strings.TrimPrefix(n.URL, "http://"), n.exited
	n.URL = "http://" + listener.Addr().String()
	go func() {
		<-exited
		listener.Close()
	}()
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer near.Close()
				if far, err := n.host.Dial(context.Background(), "tcp", api); err == nil {
					go func() {
						defer far.Close()
						_, _ = io.Copy(far, near)
					}()
					_, _ = io.Copy(near, far)
				}
			}()
		}
	}()
	return nil
}

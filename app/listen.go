package app

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"github.com/covey-mesh/covey/node"
)

// DefaultAddress is where the API listens, if it is free and no other is given.
const DefaultAddress = "127.0.0.1:7420"

// Listen binds the value of --api: a loopback HOST:PORT, or "" for the default.
func Listen(address string) (net.Listener, error) {
	if address == "" {
		if l, err := Listen(DefaultAddress); err == nil {
			return l, nil
		}
		address = "127.0.0.1:0"
	}
	host, portText, _ := net.SplitHostPort(address)
	ip, ok := loopback(host)
	port, err := strconv.ParseUint(portText, 10, 16)
	if !ok || err != nil {
		return nil, &node.Refusal{Cause: node.BadInput, Message: fmt.Sprintf(
			"--api %.200q is not a loopback address and port, like %s: the API is for this device alone", address, DefaultAddress)}
	}
	l, err := net.Listen("tcp", netip.AddrPortFrom(ip, uint16(port)).String())
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return nil, fmt.Errorf("cannot serve the API on %s: %w; choose another --api", address, call.Err)
	}
	return l, err
}

// loopback returns the address of a host that can only be this device. It asks no resolver.
func loopback(host string) (netip.Addr, bool) {
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	ip, err := netip.ParseAddr(host)
	return ip, err == nil && ip.IsLoopback()
}

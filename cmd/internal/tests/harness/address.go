package harness

import (
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"syscall"
	"testing"
)

// FreeAddress returns an address on loopback that nothing listens on, and that
// no other test gets, in this process or another. Its port is below those that
// the kernel hands out, so it stays free while a node is down.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 1000 {
		if port := 10_000 + rand.N(22_000); claim(port) && isFree(port) {
			return (&net.TCPAddr{IP: loopback[:], Port: port}).String()
		}
	}
	t.Fatal("found no free port")
	return ""
}

var (
	loopback = [4]byte{127, 0, 0, 1}
	claims   sync.Map // keeps the sockets from being collected, and so closed
)

// claim holds the UDP port of the same number until the process ends. That is a
// lock which the tests of all packages see, and which no crash leaves behind.
func claim(port int) bool {
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: loopback[:], Port: port})
	if err == nil {
		claims.Store(port, socket)
	}
	return err == nil
}

// isFree binds the TCP port, but does not listen on it. A process that is started
// meanwhile keeps a copy of the socket for a moment after it is closed here, and
// a listening copy would keep the port from the caller.
func isFree(port int) bool {
	syscall.ForkLock.RLock() // or the copy would stay for good
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	return errors.Join(
		syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1),
		syscall.Bind(socket, &syscall.SockaddrInet4{Addr: loopback, Port: port}),
		syscall.Close(socket),
	) == nil
}

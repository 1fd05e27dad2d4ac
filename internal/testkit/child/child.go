// Package child helps a test or a benchmark to start a server as another process.
package child

import "net"

// FreePort gives one on loopback, for a server that cannot choose its own.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

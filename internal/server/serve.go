package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// drainTime is how long requests may go on after a stop. It is under Kubernetes' and systemd's limits.
const drainTime = 20 * time.Second

// Listener is an address that is ready to be served.
type Listener struct {
	net.Listener
	// URL reaches it from this machine.
	URL string
	// Exposed is set when other machines can reach it too.
	Exposed bool
}

// Listen refuses an address beyond loopback unless it is allowed, since the server asks nobody who they are.
func Listen(address string, allowUnauthenticated bool) (*Listener, error) {
	wanted, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen must be HOST:PORT, such as 127.0.0.1:5000: %w", err)
	}
	exposed := !wanted.IP.IsLoopback()
	if exposed && !allowUnauthenticated {
		return nil, fmt.Errorf("%s is open to other machines, and anyone who reaches it could read and write: "+
			"listen on 127.0.0.1, or pass --allow-unauthenticated if the network or a proxy keeps strangers out", address)
	}
	listener, err := net.ListenTCP("tcp", wanted)
	if err != nil {
		return nil, fmt.Errorf("%w: name another address with --listen", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	host := bound.IP.String()
	if bound.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return &Listener{listener, "http://" + net.JoinHostPort(host, strconv.Itoa(bound.Port)), exposed}, nil
}

// Serve runs until ctx ends, and then lets the requests in hand finish. When it returns, none is running.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	var serving sync.RWMutex
	requests, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			serving.RLock()
			defer serving.RUnlock()
			if requests.Err() != nil {
				panic(http.ErrAbortHandler)
			}
			handler.ServeHTTP(w, r)
		}),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      5 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    256 << 10,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	var err error
	select {
	case err = <-stopped:
	case <-ctx.Done():
		log.Info("stopping")
		drain, cancel := context.WithTimeout(requests, drainTime)
		defer cancel()
		if server.Shutdown(drain) != nil {
			log.Warn("some requests did not finish in time, and were cut off")
		}
	}
	abandon()
	err = errors.Join(err, server.Close())
	serving.Lock()
	defer serving.Unlock()
	return err
}

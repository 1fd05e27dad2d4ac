package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	stdlog "log"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// drainTime is how long requests may go on after a stop. It is under Kubernetes' and systemd's limits.
	drainTime  = 20 * time.Second
	headerTime = 10 * time.Second
	bodyTime   = time.Minute
	// refusedBodyTime is how long the body of a request that was not let in may keep its connection.
	refusedBodyTime = 5 * time.Second
	// answerTime is how long a client may take over each piece of a response.
	answerTime = time.Minute
	idleTime   = 2 * time.Minute
	maxHeaders = 64 << 10
)

type ListenOptions struct {
	// MayExpose is set when callers need a token, or the operator has said that they need none.
	MayExpose bool
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// Connections is 0 for the default.
	Connections int
}

type Listener struct {
	net.Listener
	// URL reaches it from this machine.
	URL string
	// Exposed is set when other machines can reach it too.
	Exposed     bool
	connections *connections
}

func (l *Listener) Connections() int { return l.connections.count() }

// Listen refuses an address beyond loopback unless it is allowed.
func Listen(address string, options ListenOptions) (*Listener, error) {
	wanted, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen must be HOST:PORT, such as 127.0.0.1:5000: %w", err)
	}
	exposed := !wanted.IP.IsLoopback()
	if exposed && !options.MayExpose {
		return nil, fmt.Errorf("%s is open to other machines, and anyone who reaches it could read and write: "+
			"make a token with `downwind token create`, set auth in the configuration, listen on 127.0.0.1, "+
			"or pass --allow-unauthenticated if the network or a proxy keeps strangers out", address)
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
	ready := &Listener{Listener: listener, Exposed: exposed, connections: newConnections(cmp.Or(options.Connections, defaultConnections))}
	scheme := "http://"
	if options.TLS != nil {
		// Without HTTP/2 a connection carries one request, so the limit on connections bounds those too.
		ready.Listener, scheme = tls.NewListener(listener, options.TLS), "https://"
	}
	ready.URL = scheme + net.JoinHostPort(host, strconv.Itoa(bound.Port))
	return ready, nil
}

// Serve runs until ctx ends, and then lets the requests in hand finish. When it returns, none is running.
func Serve(ctx context.Context, listener *Listener, handler http.Handler, log *slog.Logger) error {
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
		// The handler sets the deadlines for bodies and answers, which depend on the route and the caller.
		ReadHeaderTimeout: headerTime,
		WriteTimeout:      answerTime,
		IdleTimeout:       idleTime,
		MaxHeaderBytes:    maxHeaders,
		ConnState:         listener.connections.note,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ErrorLog:          stdlog.New(libraryLog{log}, "", 0),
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

type libraryLog struct{ log *slog.Logger }

func (l libraryLog) Write(line []byte) (int, error) {
	text, level := strings.TrimSpace(string(line)), slog.LevelWarn
	// A load balancer's check opens a connection and closes it.
	if strings.Contains(text, "TLS handshake error") && strings.HasSuffix(text, "EOF") {
		level = slog.LevelDebug
	}
	l.log.Log(context.Background(), level, "connection failed", "error", text)
	return len(line), nil
}

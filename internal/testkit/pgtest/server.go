// Package pgtest starts a real PostgreSQL server for a test.
package pgtest

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/downwind-data/downwind/internal/testkit/child"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// Superuser is the role that the server starts with. Every role logs in without a password.
const Superuser = "postgres"

const timeLimit = 60 * time.Second

// Server is a running PostgreSQL that listens on loopback only.
type Server struct {
	Port int
	// LogDir is where the logging collector writes.
	LogDir string

	t      testing.TB
	bin    string
	dir    string
	owner  *syscall.Credential
	server *exec.Cmd
	exited chan struct{}
}

// Start starts a server, which stops when the test ends. Each setting is a line of postgresql.conf,
// such as "log_statement = all". The test is skipped if PostgreSQL is not installed.
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	s, err := Launch(settings...)
	need(t, err)
	s.t = t
	t.Cleanup(s.Close)
	return s
}

// Launch is Start for a program that is not a test. It may use URL, and must call Close.
func Launch(settings ...string) (s *Server, err error) {
	s = &Server{}
	if s.bin, err = binaries(); err != nil {
		return nil, err
	}
	if s.owner, err = unprivileged(); err != nil {
		return nil, err
	}
	// A test's own temporary folder is closed to the postgres user.
	if s.dir, err = os.MkdirTemp("", "pgtest"); err != nil {
		return nil, err
	}
	if err = s.initialise(settings); err == nil {
		err = s.run()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) data() string { return filepath.Join(s.dir, "data") }

func (s *Server) initialise(settings []string) (err error) {
	if s.owner != nil {
		if err := os.Chown(s.dir, int(s.owner.Uid), int(s.owner.Gid)); err != nil {
			return err
		}
	}
	s.LogDir = filepath.Join(s.dir, "log")
	if s.Port, err = child.FreePort(); err != nil {
		return err
	}
	initdb := s.command("initdb", "--pgdata", s.data(), "--username", Superuser, "--auth", "trust", "--encoding", "UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	settings = append([]string{
		"listen_addresses = '127.0.0.1'", "port = " + strconv.Itoa(s.Port), "unix_socket_directories = ''",
		"fsync = off", "autovacuum = off", "shared_buffers = 16MB", "timezone = UTC", "log_timezone = UTC",
		"logging_collector = on", "log_directory = '" + s.LogDir + "'", "log_rotation_age = 0", "log_rotation_size = 0",
	}, settings...)
	return os.WriteFile(filepath.Join(s.data(), "postgresql.conf"), []byte(strings.Join(settings, "\n")+"\n"), 0o600)
}

func (s *Server) run() error {
	s.server = s.command("postgres", "-D", s.data())
	var output strings.Builder
	// The logging collector inherits the pipe, so Wait returns only once the log is written out.
	s.server.Stdout, s.server.Stderr = &output, &output
	if err := s.server.Start(); err != nil {
		return err
	}
	s.exited = make(chan struct{})
	go func() { _ = s.server.Wait(); close(s.exited) }()
	for timeout := time.After(timeLimit); !ready(s.data()); {
		select {
		case <-s.exited:
			log, _ := s.readLog(".log")
			return fmt.Errorf("PostgreSQL did not start:\n%s%s", output.String(), log)
		case <-timeout:
			log, _ := s.readLog(".log")
			return fmt.Errorf("PostgreSQL did not become ready:\n%s", log)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func (s *Server) Close() {
	s.Stop()
	os.RemoveAll(s.dir)
}

// ready reads the server's status from its pid file, since a trial connection would show in the log.
func ready(data string) bool {
	status, _ := os.ReadFile(filepath.Join(data, "postmaster.pid"))
	return strings.Contains(string(status), "\nready")
}

// Stop shuts the server down. After it, the log is complete.
func (s *Server) Stop() {
	if s.exited == nil {
		return
	}
	_ = s.server.Process.Signal(os.Interrupt)
	select {
	case <-s.exited:
	case <-time.After(timeLimit):
		_ = s.server.Process.Kill()
	}
}

func (s *Server) Namespace() string { return fmt.Sprintf("postgres://127.0.0.1:%d", s.Port) }

func (s *Server) URL(role, database string) string {
	address := url.URL{
		Scheme: "postgres", User: url.User(role), Host: fmt.Sprintf("127.0.0.1:%d", s.Port), Path: database,
		RawQuery: "sslmode=disable",
	}
	return address.String()
}

// Connect logs in as a role. The connection closes when the test ends.
func (s *Server) Connect(role, database string) *pgx.Conn {
	s.t.Helper()
	conn, err := pgx.Connect(context.Background(), s.URL(role, database))
	testenv.Check(s.t, err)
	s.t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

// Exec runs statements, each of which must succeed, in one new session.
func (s *Server) Exec(role, database string, statements ...string) {
	s.t.Helper()
	conn := s.Connect(role, database)
	defer conn.Close(context.Background())
	for _, statement := range statements {
		if _, err := conn.Exec(context.Background(), statement); err != nil {
			s.t.Fatalf("%s: %v", statement, err)
		}
	}
}

// Client runs one of PostgreSQL's programs, such as pg_dump, as the superuser, and gives its output.
func (s *Server) Client(program string, arguments ...string) string {
	s.t.Helper()
	client := s.command(program, append([]string{"--host", "127.0.0.1", "--port", strconv.Itoa(s.Port), "--username", Superuser}, arguments...)...)
	var problems strings.Builder
	client.Stderr = &problems
	output, err := client.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", program, err, problems.String())
	}
	return string(output)
}

// LogFiles lists the log files with an extension: ".log", ".csv" or ".json".
func (s *Server) LogFiles(extension string) []string {
	files, _ := filepath.Glob(filepath.Join(s.LogDir, "*"+extension)) // Only a malformed pattern is an error.
	return files
}

func (s *Server) Log(extension string) string {
	log, err := s.readLog(extension)
	testenv.Check(s.t, err)
	return log
}

func (s *Server) readLog(extension string) (string, error) {
	var log strings.Builder
	for _, file := range s.LogFiles(extension) {
		text, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		log.Write(text)
	}
	return log.String(), nil
}

func (s *Server) command(program string, arguments ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(s.bin, program), arguments...)
	command.Dir, command.Env = s.dir, []string{"LC_ALL=C", "HOME=" + s.dir, "PATH=" + os.Getenv("PATH")}
	command.SysProcAttr = child.EndWithParent(syscall.SIGQUIT)
	command.SysProcAttr.Credential = s.owner
	return command
}

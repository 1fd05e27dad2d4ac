package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/downwind-data/downwind/internal/server"
	"github.com/downwind-data/downwind/internal/server/certs"
	"github.com/downwind-data/downwind/internal/testkit/storetest"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// patience bounds each wait for something that a background process does.
const patience = time.Minute

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"downwind": main}) }

// TestScripts runs testdata/script. In a script, $DATA is testdata/shop and $ROOT is the repository.
func TestScripts(t *testing.T) { runScripts(t, "testdata/script") }

func TestWorkedExample(t *testing.T) {
	runScripts(t, "testdata/example", "EXAMPLE="+testenv.Shared(t, "example"))
}

func runScripts(t *testing.T, dir string, env ...string) {
	t.Parallel()
	root := testenv.Root(t)
	testscript.Run(t, testscript.Params{
		Dir:           dir,
		UpdateScripts: testenv.Updating(),
		Setup: func(e *testscript.Env) error {
			e.Vars = append(append(e.Vars, env...), "ROOT="+root, "DATA="+filepath.Join(root, "cmd", "downwind", "testdata", "shop"),
				"SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "serving": serving, "request": request, "gzip": gzipFile, "dumpstore": dumpStore, "eventually": eventually,
			"certificate": certificate, "keep": keep,
			"private": private, "encode": encode,
		},
	})
}

// encode ENCODING FILE... saves files again in that encoding.
func encode(ts *testscript.TestScript, _ bool, args []string) {
	encoding, err := htmlindex.Get(args[0])
	ts.Check(err)
	for _, name := range args[1:] {
		saved, err := encoding.NewEncoder().Bytes([]byte(ts.ReadFile(name)))
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(name), saved, 0o600))
	}
}

// exits CODE COMMAND... runs a command, which must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d", code)
	}
}

func await(done func() bool) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if done() {
			return true
		}
	}
	return false
}

// serving STORE waits for a server to hold the store, and sets $URL.
func serving(ts *testscript.TestScript, _ bool, args []string) {
	if !await(func() bool {
		url, ok := server.Announced(ts.MkAbs(args[0]))
		ts.Setenv("URL", url)
		return ok
	}) {
		ts.Fatalf("no server came")
	}
}

// eventually TEXT COMMAND... runs a command until it prints the text.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	if !await(func() bool {
		// Until then it may well fail.
		_ = ts.Exec(args[1], args[2:]...)
		return strings.Contains(ts.ReadFile("stdout"), args[0])
	}) {
		ts.Fatalf("it was never printed")
	}
}

// request STATUS PATH [FILE [HEADER:VALUE...]] calls the server at $URL: with a file, by POST. The body is its stdout.
func request(ts *testscript.TestScript, _ bool, args []string) {
	method, body := http.MethodGet, ""
	if len(args) > 2 {
		method, body = http.MethodPost, ts.ReadFile(args[2])
	}
	r, err := http.NewRequest(method, ts.Getenv("URL")+args[1], strings.NewReader(body))
	ts.Check(err)
	r.Header.Set("Content-Type", "application/json")
	for _, header := range args[min(3, len(args)):] {
		name, value, _ := strings.Cut(header, ":")
		r.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(r)
	ts.Check(err)
	defer response.Body.Close()
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
	if strconv.Itoa(response.StatusCode) != args[0] {
		ts.Fatalf("the status is %s", response.Status)
	}
}

// gzip FROM TO [cut] compresses a file, and can leave out the archive's end.
func gzipFile(ts *testscript.TestScript, _ bool, args []string) {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := io.WriteString(w, ts.ReadFile(args[0]))
	ts.Check(errors.Join(err, w.Close()))
	if len(args) > 2 {
		out.Truncate(out.Len() - 6)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), out.Bytes(), 0o600))
}

// certificate NAME CERT KEY writes a certificate for a name or an address, and its key.
func certificate(ts *testscript.TestScript, _ bool, args []string) {
	cert, key, err := certs.SelfSigned(time.Now().Add(time.Hour), args[0])
	ts.Check(errors.Join(err, os.WriteFile(ts.MkAbs(args[1]), cert, 0o600), os.WriteFile(ts.MkAbs(args[2]), key, 0o600)))
}

// keep VARIABLE sets it to what the last command printed.
func keep(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}

// dumpstore STORE prints every row of a store.
func dumpStore(ts *testscript.TestScript, _ bool, args []string) {
	dump, err := storetest.Dump(ts.MkAbs(args[0]))
	ts.Check(err)
	fmt.Fprint(ts.Stdout(), dump)
}

// private PATH... requires that files, and all that is in folders, are for their user alone.
func private(ts *testscript.TestScript, _ bool, args []string) {
	for _, root := range args {
		ts.Check(filepath.Walk(ts.MkAbs(root), func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode().Perm()&0o077 != 0 {
				err = fmt.Errorf("%s has the mode %v", path, info.Mode())
			}
			return err
		}))
	}
}

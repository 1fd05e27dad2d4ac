// Package testenv finds what tests need from outside the repository, and compares golden files.
package testenv

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/internal/testkit/child"
)

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Missing skips the test for want of something on this machine. In CI it fails instead,
// so that a test cannot go unrun there.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// Judge gives the folder in which scripts/judge has installed a real program. Without one it skips the test, in CI too,
// where another test replays what this one captured.
func Judge(t testing.TB, name string) string {
	t.Helper()
	prefix := os.Getenv("JUDGE_" + strings.ToUpper(name))
	if prefix == "" {
		t.Skipf("run it with scripts/judge %s", name)
	}
	return prefix
}

// FreePort gives one on loopback, for a server that cannot choose its own.
func FreePort(t testing.TB) int {
	t.Helper()
	port, err := child.FreePort()
	Check(t, err)
	return port
}

func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	Check(t, err)
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			t.Fatal("no go.mod above the working directory")
		}
		dir = parent
	}
}

// Sample gives a path in testdata/samples, such as "dbt/manifest.json".
func Sample(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(Root(t), "testdata", "samples", name)
}

// Shared gives a path in the public test data, which is kept beside the repository.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{Root(t), "..", "shared"}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "the public test data at "+path)
	}
	return path
}

// Updating reports whether UPDATE_GOLDEN asks tests to rewrite their expected output.
func Updating() bool { return os.Getenv("UPDATE_GOLDEN") != "" }

// Golden compares got with the file at path, or rewrites the file when Updating.
func Golden(t testing.TB, path, got string) {
	t.Helper()
	if Updating() {
		Check(t, os.WriteFile(path, []byte(got), 0o600))
		return
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v (set UPDATE_GOLDEN=1 to write it)", err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs (-want +got):\n%s", path, diff)
	}
}

// Rounds gives how many seeds a random test tries: a few, or as many times that as TEST_ROUNDS says.
func Rounds(few int) int {
	times, _ := strconv.Atoi(os.Getenv("TEST_ROUNDS"))
	return few * max(times, 1)
}

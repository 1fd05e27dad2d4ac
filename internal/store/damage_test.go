package store

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// contentsOf gives a folder's files by name.
func contentsOf(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
		files[entry.Name()] = string(content)
	}
	return files
}

func folderWith(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), private))
	}
	return dir
}

// crashed gives the files that a kill would leave after three commits, all of them still in the log.
func crashed(t *testing.T, edit string) map[string]string {
	dir := t.TempDir()
	s := openTemp(t, dir)
	for i := range 3 {
		commitRecords(t, s, &Batch{Executions: []Execution{logRecord(0, fmt.Sprint("query_", i), noon, "")}})
	}
	_, err := s.db.Exec(edit)
	must(t, errors.Join(err, os.RemoveAll(filepath.Join(dir, draftsFolder))))
	return contentsOf(t, dir)
}

func TestADamagedStoreIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	sound := crashed(t, "SELECT 1")
	database, log := sound[databaseFile], sound[logFile]
	const removed = "(removed)"
	for name, c := range map[string]struct{ file, content, want string }{
		"empty":             {databaseFile, "", "not a valid DuckDB database"},
		"garbage":           {databaseFile, strings.Repeat("junk", 5000), "not a valid DuckDB database"},
		"cut short":         {databaseFile, database[:20_000], "Restore a backup"},
		"damaged block":     {databaseFile, strings.ReplaceAll(database, "undated_subject", "undated_subjekt"), "checksum"},
		"only a log":        {databaseFile, removed, "downwind.duckdb.wal is there, and downwind.duckdb is not"},
		"damaged log":       {logFile, strings.Replace(log, "query_1", "query_9", 1), "WAL"},
		"log cut short":     {logFile, log[:len(log)/2], "it has 1 of the 3 commits that it acknowledged"},
		"log removed":       {logFile, removed, "it has 0 of the 3 commits that it acknowledged"},
		"log of garbage":    {logFile, strings.Repeat("junk", 500), "is damaged"},
		"another store log": {logFile, crashed(t, "SELECT 1")[logFile], "WAL"},
	} {
		t.Run(name, func(t *testing.T) {
			files := maps.Clone(sound)
			files[c.file] = c.content
			if c.content == removed {
				delete(files, c.file)
			}
			dir := folderWith(t, files)
			if _, err := Open(t.Context(), dir, 0); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
			if !maps.Equal(contentsOf(t, dir), files) {
				t.Error("the files changed")
			}
		})
	}
	t.Run("a commit that was never acknowledged is no damage", func(t *testing.T) {
		files := maps.Clone(sound)
		files[logFile] += log[len(log)/2 : len(log)/2+5]
		if s := openTemp(t, folderWith(t, files)); s.Revision() != 3 {
			t.Errorf("revision %d", s.Revision())
		}
	})
	t.Run("a loss can be accepted", func(t *testing.T) {
		if s := openTemp(t, folderWith(t, map[string]string{databaseFile: database, logFile: log[:len(log)/2]})); s.Revision() != 1 {
			t.Errorf("revision %d", s.Revision())
		}
	})
}

func TestANewerStoreIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	for _, then := range []string{"", "; CHECKPOINT"} {
		files := crashed(t, "UPDATE meta SET value = '999' WHERE key = 'format'"+then)
		dir := folderWith(t, files)
		if _, err := Open(t.Context(), dir, 0); !errors.Is(err, ErrNewerFormat) || !strings.Contains(err.Error(), "format 999") {
			t.Errorf("got %v", err)
		}
		if !maps.Equal(contentsOf(t, dir), files) {
			t.Errorf("the files changed, after %q", then)
		}
	}
}

func TestAPathThatTheDriverWouldMisreadIsRefused(t *testing.T) {
	parent := t.TempDir()
	if _, err := Open(t.Context(), filepath.Join(parent, "what?"), 0); err == nil || len(contentsOf(t, parent)) > 0 {
		t.Errorf("got %v", err)
	}
}

// secondStep rebuilds a table and adds a column with a default, both of which have left DuckDB's log unreadable.
// Run twice, it fails.
const secondStep = `
	CREATE TABLE later AS SELECT reference, i FROM executions, range(20000) r(i);
	ALTER TABLE executions ADD COLUMN added VARCHAR DEFAULT 'x' || 'y';
	UPDATE executions SET runs = runs + 1`

const upgradeVariable = "TEST_UPGRADE_STORE"

// TestMain can be a later release, which opens a store and holds it until its input ends.
func TestMain(m *testing.M) {
	dir := os.Getenv(upgradeVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	_, err := open(context.Background(), dir, 0, append(migrations(), secondStep))
	fmt.Println(err)
	_, _ = os.Stdin.Read(make([]byte, 1))
}

// startUpgrade gives the process, and a function that waits until it has the store open.
func startUpgrade(t *testing.T, dir string) (kill, opened func()) {
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), upgradeVariable+"="+dir)
	input, err := child.StdinPipe()
	must(t, err)
	output, err := child.StdoutPipe()
	must(t, errors.Join(err, child.Start()))
	kill = func() { _, _, _ = child.Process.Kill(), child.Wait(), input.Close() }
	return kill, func() {
		if line, _ := bufio.NewReader(output).ReadString('\n'); line != "<nil>\n" {
			t.Fatalf("the upgrade said %q", line)
		}
	}
}

func awaitDraft(t *testing.T, dir string) {
	for deadline := time.Now().Add(time.Minute); !(&folder{dir: dir}).has(draftsFolder); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("no upgrade began")
		}
	}
}

func TestKilledInAnUpgrade(t *testing.T) {
	t.Parallel()
	files, random := crashed(t, "SELECT 1"), rand.New(rand.NewPCG(5, 1))
	dir := folderWith(t, files)
	kill, opened := startUpgrade(t, dir)
	awaitDraft(t, dir)
	began := time.Now()
	opened()
	takes := time.Since(began)
	if _, err := Open(t.Context(), dir, 0); !errors.Is(err, ErrLocked) {
		t.Errorf("a second process got %v", err)
	}
	kill()

	for range testenv.Rounds(2) {
		dir := folderWith(t, files)
		kill, _ := startUpgrade(t, dir)
		awaitDraft(t, dir)
		time.Sleep(time.Duration(random.Int64N(int64(takes))))
		kill()
		s, err := open(t.Context(), dir, 0, append(migrations(), secondStep))
		must(t, err)
		got, err := collect(t.Context(), &s.db, itself[string], "SELECT concat_ws(' ', reference, runs, added, (SELECT count(*) FROM later)) FROM executions ORDER BY 1")
		must(t, errors.Join(err, s.Close()))
		if want := []string{"query_0 2 xy 60000", "query_1 2 xy 60000", "query_2 2 xy 60000"}; !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	}
}

package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/status"
)

func count(t *testing.T, s *Store, table string) (rows int64) {
	t.Helper()
	must(t, s.db.QueryRow("SELECT count(*) FROM "+table).Scan(&rows))
	return rows
}

func TestABackupIsOfOneMoment(t *testing.T) {
	t.Parallel()
	s := openTemp(t, t.TempDir())
	write := func(i int) error {
		e := logRecord(0, fmt.Sprint(i), noon, fmt.Sprint("select ", i))
		_, err := s.Commit(t.Context(), &Batch{Executions: []Execution{e}, Shapes: []lineage.Shape{e.Shape}, Source: "feed", Position: fmt.Sprint(i)})
		return err
	}
	must(t, write(1))
	var writing sync.WaitGroup
	done := make(chan struct{}, 1)
	writing.Go(func() {
		for i := 2; len(done) == 0; i++ {
			if err := write(i); err != nil {
				t.Error(err)
				return
			}
		}
	})
	var backup bytes.Buffer
	err := s.Backup(t.Context(), &backup)
	done <- struct{}{}
	writing.Wait()
	must(t, err)

	dir := t.TempDir()
	manifest, err := Restore(t.Context(), dir, &backup, false)
	must(t, err)
	restored := openTemp(t, dir)
	source, err := restored.Source(t.Context(), "feed")
	must(t, err)
	n := manifest.Revision
	if n >= s.Revision() || restored.Revision() != n || count(t, restored, "executions") != n || count(t, restored, "shapes") != n || source.Position != fmt.Sprint(n) {
		t.Errorf("revision %d of %d has %d executions and %d shapes, at position %s",
			n, s.Revision(), count(t, restored, "executions"), count(t, restored, "shapes"), source.Position)
	}
	if restored.Identity() == s.Identity() || !bytes.Equal(restored.DigestKey(), s.DigestKey()) {
		t.Error("a restored store must have a new identity, and the same key")
	}
}

func TestABadBackupChangesNothing(t *testing.T) {
	t.Parallel()
	files := crashed(t, "SELECT 1")
	var buffer bytes.Buffer
	must(t, openTemp(t, folderWith(t, files)).Backup(t.Context(), &buffer))
	sound := buffer.String()
	holding := func(manifest Manifest, database string) string {
		var made bytes.Buffer
		must(t, writeBackup(&made, manifest, strings.NewReader(database)))
		return made.String()
	}
	middle := len(sound) / 2
	for name, c := range map[string]struct{ backup, want string }{
		"empty":                {"", "not a Downwind backup"},
		"a bare database":      {files[databaseFile], "not a Downwind backup"},
		"only a manifest":      {sound[:strings.Index(sound, "}")+1], "damaged or cut short"},
		"cut short":            {sound[:middle], "damaged or cut short"},
		"its last byte gone":   {sound[:len(sound)-1], "damaged or cut short"},
		"one bit wrong":        {sound[:middle] + string([]byte{sound[middle] ^ 1}) + sound[middle+1:], "damaged or cut short"},
		"two run together":     {sound + sound, "damaged or cut short"},
		"newer":                {holding(Manifest{StoreFormat: 999}, ""), "newer Downwind (format 999"},
		"of something else":    {holding(Manifest{StoreFormat: 1}, "junk"), "not a valid DuckDB database"},
		"with a false account": {holding(Manifest{StoreFormat: 1, Rows: 99}, files[databaseFile]), "does not describe its database"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folderWith(t, files)
			if _, err := Restore(t.Context(), dir, strings.NewReader(c.backup), true); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
			if !maps.Equal(contentsOf(t, dir), files) {
				t.Error("the store changed")
			}
		})
	}
	t.Run("nor is it saved", func(t *testing.T) {
		files := map[string]string{"old": sound}
		dir := folderWith(t, files)
		_, err := SaveBackup(filepath.Join(dir, "old"), true, func(w io.Writer) error {
			_, err := io.WriteString(w, sound[:middle])
			return err
		})
		if err == nil || !maps.Equal(contentsOf(t, dir), files) {
			t.Errorf("got %v, and the files %v", err, slices.Collect(maps.Keys(contentsOf(t, dir))))
		}
	})
}

func TestARestoreThatWasCutOffIsFinished(t *testing.T) {
	t.Parallel()
	files := crashed(t, "SELECT 1")
	files[restoredFile] = crashed(t, "DELETE FROM executions WHERE reference <> 'query_0'; CHECKPOINT")[databaseFile]
	files["snapshot"], files["notes.txt"] = "of the old store", "somebody's"
	dir := folderWith(t, files)
	s := openTemp(t, dir)
	if rows := count(t, s, "executions"); rows != 1 {
		t.Errorf("%d executions", rows)
	}
	must(t, s.Close())
	if left := slices.Sorted(maps.Keys(contentsOf(t, dir))); !slices.Equal(left, []string{acknowledgedFile, databaseFile, lockFile, "notes.txt"}) {
		t.Errorf("left %v", left)
	}
}

func TestCompactGivesSpaceBack(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := openTemp(t, dir)
	_, err := s.db.Exec(`
		INSERT INTO accesses SELECT 1, i, md5(i::VARCHAR) FROM range(100000) r(i); CHECKPOINT;
		DELETE FROM accesses WHERE id % 10 > 0`)
	must(t, errors.Join(err, s.Close()))
	compacted, err := Compact(t.Context(), dir)
	must(t, err)
	info, err := os.Stat(filepath.Join(dir, databaseFile))
	must(t, err)
	if rows := count(t, openTemp(t, dir), "accesses"); rows != 10000 || info.Size() != compacted.BytesAfter || compacted.BytesAfter > compacted.BytesBefore/2 {
		t.Errorf("%d rows in %d bytes: %+v", rows, info.Size(), compacted)
	}
}

func TestOldReportsExpireButTheNewest(t *testing.T) {
	t.Parallel()
	const week = 7 * 24 * time.Hour
	s := openTemp(t, t.TempDir())
	for i := range 3 {
		must(t, s.KeepReports(t.Context(), status.Report{ID: fmt.Sprint(i), Due: noon.Add(time.Duration(i) * week), Deliveries: []status.Delivery{{Destination: "mail"}}}))
	}
	now := noon.Add(10 * week)
	due := func(retention time.Duration, now time.Time) bool {
		due, err := s.ExpiryDue(t.Context(), retention, now)
		must(t, err)
		return due
	}
	if due(11*week, now) || !due(week, now) {
		t.Error("an expiry is due when, and only when, something is older than the retention")
	}
	expired, err := s.Expire(t.Context(), &toyRules{}, Expiry{Now: now, Reports: now.Add(-week)})
	must(t, err)
	until, err := s.ReportedUntil(t.Context(), now)
	must(t, err)
	if expired != (Expired{Reports: 2}) || count(t, s, "deliveries") != 1 || !until.Equal(noon.Add(2*week)) {
		t.Errorf("expired %+v, leaving %d deliveries, and reports are due after %s", expired, count(t, s, "deliveries"), until)
	}
	if due(week, now) || !due(week, now.Add(24*time.Hour)) {
		t.Error("an expiry is due once a day")
	}
}

// FuzzCheckBackup requires that whatever passes for a backup holds the database that its manifest names.
func FuzzCheckBackup(f *testing.F) {
	var seed bytes.Buffer
	if err := writeBackup(&seed, Manifest{StoreFormat: 1}, strings.NewReader(strings.Repeat("database", 100))); err != nil {
		f.Fatal(err)
	}
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, backup []byte) {
		manifest, err := CheckBackup(bytes.NewReader(backup))
		if err != nil {
			return
		}
		decoder, err := zstd.NewReader(nil)
		must(t, err)
		defer decoder.Close()
		if database, err := decoder.DecodeAll(backup, nil); err != nil || int64(len(database)) != manifest.DatabaseBytes {
			t.Errorf("plain zstd gives %d bytes of %d, and %v", len(database), manifest.DatabaseBytes, err)
		}
	})
}

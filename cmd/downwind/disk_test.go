//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const diskIsFull = "The disk is full"

// The limit is on the size of any one file, in blocks of 512 bytes.
func TestAFullDiskStopsAnIngest(t *testing.T) {
	t.Parallel()
	s, undisturbed := newSite(t), newSite(t)
	ingest := []string{"ingest", "--namespace", faultNamespace, s.write("log.csv", numberedLog(5000))}
	s.limit = "-f 16"
	s.expect(s.start(ingest...), 2, diskIsFull)
	first := s.write("first.json", numberedEvent(1))
	s.run("ingest", first)

	s.limit = "-f 200"
	s.expect(s.start(ingest...), 2, "write to the store", diskIsFull)
	s.limit = "-f 200"
	s.expect(s.start("backup", "full.backup"), 2, "no backup was written", diskIsFull)
	if left, _ := filepath.Glob(filepath.Join(s.dir, "*full.backup*")); left != nil {
		t.Errorf("a failed backup left %v", left)
	}

	s.run(ingest...)
	undisturbed.run(append(ingest, first)...)
	s.mustAnswer(undisturbed.answer())
}

// A full log refuses a commit, and the server goes on. A checkpoint that fails is the end of the database.
func TestAServerOnAFullDisk(t *testing.T) {
	t.Parallel()
	s, senders := newSite(t), &producers{}
	s.run("ingest", s.write("first.json", numberedEvent(1)))
	s.limit = "-f 40"
	server := s.serve()
	senders.send(server, 1000, func() {})
	if len(senders.stored) == 0 || len(senders.owed) == 0 {
		t.Fatalf("%d events were stored, and %d refused", len(senders.stored), len(senders.owed))
	}
	server.kill()
	s.mustHoldOnce(senders.stored)
	senders.finish(s)

	// New derived data is followed by a checkpoint, which here cannot write past the file's headers.
	s.write(defaultConfig, "warehouses:\n- namespace: "+faultNamespace+"\n  aliases: postgres://other:5432\n")
	s.limit = "-f 400"
	s.expect(s.start("serve", "--listen", "127.0.0.1:0"), 2, "the store has failed, so the server stopped", diskIsFull)
	s.mustHoldOnce(senders.stored)
}

func TestADamagedBlockIsNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.run("ingest", "--namespace", faultNamespace, s.write("log.csv", numberedLog(100)))
	whole, err := os.ReadFile(s.inStore("downwind.duckdb"))
	if err != nil {
		t.Fatal(err)
	}
	const headers = 12 << 10
	damaged := strings.ReplaceAll(string(whole[headers:]), "user_3", "user_9")
	s.write(filepath.Join(defaultStore, "downwind.duckdb"), string(whole[:headers])+damaged)
	// A saved graph would spare the question that block.
	if err := os.RemoveAll(s.inStore("snapshot")); err != nil {
		t.Fatal(err)
	}
	s.expect(s.start("consumers", "orders"), 2, "is damaged", "Restore a backup")
	s.expect(s.start("backup", "damaged.backup"), 2, "no backup was written", "is damaged")
}

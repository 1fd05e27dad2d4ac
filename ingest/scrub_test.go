package ingest

import (
	"testing"

	"github.com/downwind-data/downwind/internal/workload"
)

func TestTheUpgradeRewritesWhatReportsQuote(t *testing.T) {
	tools, err := workload.NewTools(nil)
	if err != nil {
		t.Fatal(err)
	}
	s := &scrubber{redactor: &redactor{Pipeline: &Pipeline{Tools: tools}}, quotes: map[string]string{}}
	s.tag(`{"app": "billing", "note": "private"}`)
	const (
		report = `{"name":"bi / app=billing note=private","match":{"tag":"{\"app\":\"billing\",\"note\":\"private\"}"},"note":"a private key=x"}`
		want   = `{"name":"bi / app=billing","match":{"tag":"{\"app\":\"billing\"}"},"note":"a private key=x"}`
	)
	if got := s.quoting(report); got != want {
		t.Errorf("got %s", got)
	}
}

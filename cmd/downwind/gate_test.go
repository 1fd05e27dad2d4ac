package main

import (
	"errors"
	"testing"

	"github.com/downwind-data/downwind/internal/client"
)

func TestAHarmlessFindingDoesNotHideAnUnknownOne(t *testing.T) {
	review := &client.Review{Outcome: "NEEDS_REVIEW", Understood: true, Findings: []client.Finding{{Outcome: "NEEDS_REVIEW"}}}
	if err := gate(review, "default"); err != nil {
		t.Errorf("alone it gives %v", err)
	}
	review.Findings = append(review.Findings, client.Finding{Outcome: "UNKNOWN"})
	if err := gate(review, "default"); !errors.Is(err, exitUnsure) {
		t.Errorf("beside an unknown one it gives %v", err)
	}
}

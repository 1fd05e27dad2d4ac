package source

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/internal/lineage"
)

// Stated is what some records of a system state together.
type Stated struct {
	Records int
	lineage.Content
}

// ReportIfChanged declares all that a system lists now, and gives its digest. If that is the previous one, the records are
// skipped, so that a pull which finds nothing new stores nothing.
func ReportIfChanged(sink Sink, kind string, at time.Time, all []Stated, previous string) (digest string, err error) {
	hash := xxh3.New()
	for _, stated := range all {
		if err := json.MarshalWrite(hash, stated.Content, json.Deterministic(true)); err != nil {
			return "", err
		}
	}
	digest = fmt.Sprintf("%x", hash.Sum128().Bytes())
	for _, stated := range all {
		if digest == previous {
			for range stated.Records {
				sink.Skip()
			}
		} else if err := sink.AddGroup(stated.Records, &lineage.Declaration{Source: kind, At: at, Content: stated.Content}); err != nil {
			return "", err
		}
	}
	return digest, nil
}

// PullListing is the Pull of a system that is listed whole each time, and whose position is the last listing's digest.
// It reads everything before it reports anything, so that a pull which is cut off ends no consumer.
func PullListing(sink LiveSink, kind, from string, list func() ([]Stated, error)) error {
	var position struct {
		Digest string `json:"digest"`
	}
	if err := ReadPosition(kind, from, &position); err != nil {
		return err
	}
	started := time.Now().UTC()
	all, err := list()
	if err != nil {
		return err
	}
	if position.Digest, err = ReportIfChanged(sink, kind, started, all, position.Digest); err != nil {
		return err
	}
	return CommitPosition(sink, position)
}

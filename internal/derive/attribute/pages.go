package attribute

import (
	"cmp"
	"iter"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/jobs"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/workload"
)

type page string

func (p page) Compare(other page) int { return cmp.Compare(p, other) }

func (s *Stage) addPages(declared *jobs.Stage) {
	keyed.File(&s.dashboards, declared.Jobs.Changes(), func(j *jobs.Job, give func(keyed.Key, page)) {
		if w := j.Workload; w.Kind == lineage.KindDashboard && w.URL != "" {
			give(keyed.Only, page(w.URL))
		}
	})
	s.pages.UpdateOnly(s.dashboards.Commit() != nil || s.senders.Keys() != nil, func(*keyed.Lookups) map[keyed.Key]string {
		return findPages(s.allSenders, workload.FindSites(lists.Map(s.dashboards.Get(nil, keyed.Only), func(p page) string { return string(p) })))
	})
	s.pageOf.Set(keyed.Split(nil, s.pages.Changes(), keyed.GiveAll[map[keyed.Key]string]))
	s.Readers.Update(func(key keyed.Key, _ *keyed.Lookups) *impact.Workload {
		w := s.readers.Get(nil, key)
		if url := s.pageOf.Get(nil, key); url != "" {
			w = new(*w)
			w.Page = url
		}
		return w
	}, s.readers.Keys(), s.pageOf.Keys())
}

// findPages gives a page to each reader that a declared consumer with that URL would match, and nothing else would.
func findPages(senders iter.Seq[*sender], sites workload.Sites) (pages map[keyed.Key]string) {
	// urls has the page that each reader may have, by the first of its senders.
	urls, own := map[string]string{}, map[string][]*sender{}
	for from := range senders {
		if from.reader == nil {
			continue
		}
		if own[from.readerID] == nil {
			if url := cmp.Or(from.reader.URL, sites.Page(from.signature)); url != "" {
				urls[from.readerID] = url
			}
		}
		own[from.readerID] = append(own[from.readerID], from)
	}
	if len(urls) == 0 {
		return nil
	}
	holders := map[string][]*sender{}
	for from := range senders {
		for _, key := range from.keys {
			holders[key] = append(holders[key], from)
		}
	}
	for id, url := range urls {
		matched, alone := map[*sender]bool{}, true
		for _, key := range workload.ConsumerKeys(&lineage.Consumer{URL: url}) {
			for _, from := range holders[key] {
				matched[from], alone = true, alone && from.readerID == id
			}
		}
		if alone && lists.All(own[id], func(from *sender) bool { return matched[from] }) {
			pages = lists.Put(pages, digest.Of(id), url)
		}
	}
	return pages
}

package derive

import (
	"context"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/goccy/go-json"
	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/store"
)

// analyses remembers each analysis with the catalog's answers that it rested on. It holds as long as
// the catalog gives the same answers, so a new schema costs only the statements that name its table.
type analyses struct {
	mu    sync.Mutex
	byKey map[uint64][]*analysis
}

type analysis struct {
	// Key stands for the text, the dialect, the session and the analyzer's version.
	Key     uint64          `json:"key"`
	Lookups []lookup        `json:"lookups,omitempty"`
	Result  analyzer.Result `json:"result"`

	// id is 0 until it is stored.
	id   uint64
	used atomic.Bool
}

type lookup struct {
	Written analyzer.Name    `json:"written"`
	Session analyzer.Session `json:"session"`
	Answer  uint64           `json:"answer"`
}

// digest hashes lists of strings so that no two differ only in where they are cut.
type digest struct{ buf []byte }

func (d *digest) add(values ...string) *digest {
	for _, value := range values {
		d.buf = append(append(d.buf, value...), 0)
	}
	d.buf = append(d.buf, 1)
	return d
}

func (d *digest) sum() uint64 { return xxh3.Hash(d.buf) }

func fingerprint(t analyzer.Table) uint64 {
	d := new(digest).add(t.Name...).add(t.Columns...).
		add(strconv.FormatBool(t.Known), strconv.FormatBool(t.Complete), strconv.FormatBool(t.Temporary))
	for _, candidate := range t.Candidates {
		d.add(candidate...)
	}
	return d.sum()
}

// recorder is a catalog that notes its answers.
type recorder struct {
	catalog analyzer.Catalog
	lookups []lookup
}

func (r *recorder) Resolve(written analyzer.Name, session analyzer.Session) analyzer.Table {
	answer := r.catalog.Resolve(written, session)
	session.SearchPath = slices.Clone(session.SearchPath)
	r.lookups = append(r.lookups, lookup{slices.Clone(written), session, fingerprint(answer)})
	return answer
}

func (a *analyses) analyze(text string, s *scope) *analyzer.Result {
	key := new(digest).add(strconv.Itoa(sql.Version), s.dialect.Name, s.session.Database, text).add(s.session.SearchPath...).sum()
	a.mu.Lock()
	kept := a.byKey[key]
	a.mu.Unlock()
	for _, old := range kept {
		if !slices.ContainsFunc(old.Lookups, func(l lookup) bool { return fingerprint(s.Resolve(l.Written, l.Session)) != l.Answer }) {
			old.used.Store(true)
			return &old.Result
		}
	}
	catalog := &recorder{catalog: s}
	fresh := &analysis{Key: key, Result: sql.Analyze(text, s.dialect, s.session, catalog)}
	fresh.Lookups = catalog.lookups
	fresh.used.Store(true)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.byKey[key] = append(a.byKey[key], fresh)
	return &fresh.Result
}

// inParallel calls work for each index below n, on every core.
func inParallel(n int, work func(i int)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				work(i)
			}
		})
	}
	wg.Wait()
}

func loadAnalyses(ctx context.Context, st *store.Store) (*analyses, error) {
	stored, err := st.Analyses(ctx)
	if err != nil {
		return nil, err
	}
	decoded := make([]analysis, len(stored))
	inParallel(len(stored), func(i int) {
		// One that cannot be read keeps the key 0, which nothing asks for, and so is dropped and made again.
		if json.Unmarshal(stored[i].Body, &decoded[i]) != nil {
			decoded[i].Key = 0
		}
		decoded[i].id = stored[i].ID
	})
	a := &analyses{byKey: make(map[uint64][]*analysis, len(stored))}
	for i := range decoded {
		a.byKey[decoded[i].Key] = append(a.byKey[decoded[i].Key], &decoded[i])
	}
	return a, nil
}

// save keeps the analyses that the last build used, and no others.
func (a *analyses) save(ctx context.Context, st *store.Store) error {
	var drop []uint64
	var add []store.Analysis
	for key, kept := range a.byKey {
		a.byKey[key] = slices.DeleteFunc(kept, func(one *analysis) bool {
			used := one.used.Swap(false)
			if used && one.id == 0 {
				body := []byte(encode(one))
				one.id = xxh3.Hash(body)
				add = append(add, store.Analysis{ID: one.id, Body: body})
			} else if !used {
				drop = append(drop, one.id)
			}
			return !used
		})
		if len(a.byKey[key]) == 0 {
			delete(a.byKey, key)
		}
	}
	return st.KeepAnalyses(ctx, drop, add)
}

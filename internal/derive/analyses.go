package derive

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/pack"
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

func newAnalyses() *analyses { return &analyses{byKey: map[uint64][]*analysis{}} }

type analysis struct {
	premises
	result impact.Analysis
	// id is 0 until it is stored.
	id   uint64
	used atomic.Bool
}

// premises is what a build must know of an analysis before it has a use for the result.
type premises struct {
	lookups []lookup
	// teaches is set unless every table was known in full, and every column found in one.
	teaches bool
}

type lookup struct {
	written analyzer.Name
	session analyzer.Session
	answer  uint64
}

// analysisVersion changes whenever a kept analysis would be wrong, or be read wrongly.
var analysisVersion = fmt.Sprint(sql.Version, pack.Layout[premises](), pack.Layout[analyzer.Result]())

var noAnalysis = &analysis{result: impact.NewAnalysis(&analyzer.Result{})}

// digest hashes lists of strings so that no two differ only in where they are cut.
type digest struct{ hash uint64 }

func (d *digest) add(values ...string) *digest {
	for _, value := range values {
		d.hash = mix(d.hash ^ xxh3.HashString(value))
	}
	d.hash = mix(d.hash + 1)
	return d
}

// mix is the last step of SplitMix64, by which each bit bears on all the others.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (d *digest) sum() uint64 { return d.hash }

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

func (a *analyses) analyze(text string, s *scope) *analysis {
	if text == "" {
		return noAnalysis
	}
	key := new(digest).add(analysisVersion, s.dialect.Name, s.session.Database, s.session.Role, text).add(s.session.SearchPath...).sum()
	a.mu.Lock()
	kept := a.byKey[key]
	a.mu.Unlock()
	for _, old := range kept {
		if !slices.ContainsFunc(old.lookups, func(l lookup) bool { return fingerprint(s.Resolve(l.written, l.session)) != l.answer }) {
			old.used.Store(true)
			return old
		}
	}
	catalog := &recorder{catalog: s}
	result := sql.Analyze(text, s.dialect, s.session, catalog)
	fresh := &analysis{premises: premises{catalog.lookups, slices.ContainsFunc(result.Statements, teaches)}, result: impact.NewAnalysis(&result)}
	fresh.used.Store(true)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.byKey[key] = append(a.byKey[key], fresh)
	return fresh
}

func (a *analysis) statements() []analyzer.Statement { return a.result.Result().Statements }

func teaches(s analyzer.Statement) bool {
	return s.Status != analyzer.Complete || slices.ContainsFunc(s.Reads, func(r analyzer.Read) bool { return r.Possible }) ||
		slices.ContainsFunc(s.Tables, func(t analyzer.TableUse) bool { return !t.Known || !t.Complete || t.Candidates != nil })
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
	a := newAnalyses()
	for _, kept := range stored {
		one := &analysis{id: kept.ID, result: kept.Result}
		// One that cannot be read gets the key 0, which nothing asks for, and so is dropped and made again.
		if pack.Unmarshal(kept.Premises, &one.premises) != nil {
			kept.Key = 0
		}
		a.byKey[kept.Key] = append(a.byKey[kept.Key], one)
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
				packed := pack.Marshal(&one.premises)
				one.id = xxh3.HashSeed(packed, key)
				add = append(add, store.Analysis{ID: one.id, Key: key, Premises: packed, Result: one.result})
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

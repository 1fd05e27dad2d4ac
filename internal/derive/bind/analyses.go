package bind

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/pack"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// Analyses is a cache, which changes no result. It keeps each analysis with the catalog's answers that it rested on,
// and uses it as long as the catalog gives the same, so a new schema costs only the statements that name its table.
// The zero value is empty, and it is safe for concurrent use.
type Analyses struct {
	mu    sync.Mutex
	byKey map[uint64][]*analysis
	// touched holds the keys that have been added to since the last sweep.
	touched map[uint64]bool
}

type analysis struct {
	lookups []lookup
	result  impact.Analysis
	// id is 0 until it is stored.
	id   uint64
	used atomic.Bool
	// pieces are those of a script, once cutOnce has run.
	pieces  []piece
	cutOnce sync.Once
}

type lookup struct {
	written analyzer.Name
	session analyzer.Session
	answer  digest.Sum
}

// analysisVersion changes whenever a kept analysis would be wrong, or be read wrongly.
var analysisVersion = fmt.Sprint(sql.Version, pack.Layout[[]lookup](), pack.Layout[analyzer.Result]())

var noAnalysis = &analysis{result: impact.NewAnalysis(&analyzer.Result{})}

// DigestOf is the same for two answers of a catalog only if they are alike.
func DigestOf(t analyzer.Table) digest.Sum {
	sum := digest.Of(t.Name...).Add(t.Columns...).Add(t.Types...).
		Add(strconv.FormatBool(t.Known), strconv.FormatBool(t.Complete), strconv.FormatBool(t.Temporary))
	for _, candidate := range t.Candidates {
		sum = sum.Add(candidate...)
	}
	return sum
}

type recorder struct {
	catalog analyzer.Catalog
	lookups []lookup
}

func (r *recorder) Resolve(written analyzer.Name, session analyzer.Session) analyzer.Table {
	answer := r.catalog.Resolve(written, session)
	session.SearchPath = slices.Clone(session.SearchPath)
	r.lookups = append(r.lookups, lookup{slices.Clone(written), session, DigestOf(answer)})
	return answer
}

func (a *Analyses) analyze(text string, s *scope) impact.Analysis { return a.find(text, s).result }

func (a *Analyses) find(text string, s *scope) *analysis {
	if text == "" {
		return noAnalysis
	}
	key := uint64(digest.Of(analysisVersion, s.dialect.Name, s.session.Database, s.session.Role, text).Add(s.session.SearchPath...))
	a.mu.Lock()
	kept := a.byKey[key]
	a.mu.Unlock()
	for _, old := range kept {
		if !slices.ContainsFunc(old.lookups, func(l lookup) bool { return DigestOf(s.Resolve(l.written, l.session)) != l.answer }) {
			old.used.Store(true)
			return old
		}
	}
	catalog := &recorder{catalog: s}
	result := sql.Analyze(text, s.dialect, s.session, catalog)
	fresh := &analysis{lookups: catalog.lookups, result: impact.NewAnalysis(&result)}
	fresh.used.Store(true)
	a.add(key, fresh)
	return fresh
}

func (a *Analyses) add(key uint64, one *analysis) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.byKey, a.touched = lists.Put(a.byKey, key, append(a.byKey[key], one)), lists.Put(a.touched, key, true)
}

type Packed struct {
	ID, Key         uint64
	Lookups, Result []byte
}

func (a *Analyses) Restore(p Packed) {
	one := &analysis{id: p.ID, result: p.Result}
	// One that cannot be read gets the key 0, which nothing asks for, and so is dropped and made again.
	if pack.Unmarshal(p.Lookups, &one.lookups) != nil {
		p.Key = 0
	}
	a.add(p.Key, one)
}

// Sweep forgets the unused analyses of each text that has gained one, as all have at first. It gives their ids, and the analyses that are new.
func (a *Analyses) Sweep() (dropped []uint64, added []Packed) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for key := range a.touched {
		a.byKey[key] = slices.DeleteFunc(a.byKey[key], func(one *analysis) bool {
			used := one.used.Swap(false)
			if !used {
				dropped = append(dropped, one.id)
			} else if one.id == 0 {
				packed := pack.Marshal(&one.lookups)
				one.id = xxh3.HashSeed(packed, key)
				added = append(added, Packed{ID: one.id, Key: key, Lookups: packed, Result: one.result})
			}
			return !used
		})
		if len(a.byKey[key]) == 0 {
			delete(a.byKey, key)
		}
	}
	a.touched = nil
	return dropped, added
}

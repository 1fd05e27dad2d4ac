package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unique"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// execution is what all the records of one run of a statement say. It started with the first of them.
type execution struct {
	record
	knownTraits
	accesses []uint64
	// last is the time of its last record.
	last int64

	// classify finds the rest.
	followed, passive bool
	activity          uint32
	state, opaque     uint64
}

type knownTraits struct {
	traits
	// mayStep is set if a statement that has them could change its session.
	mayStep bool
}

// adjoins reports whether one of its records is within reach of a time.
func (e *execution) adjoins(at int64) bool { return at >= e.started-reach && at <= e.last+reach }

// liesNear reports whether all its records are within reach of a span, so that a search there finds whichever has a key.
func (e *execution) liesNear(first, last int64) bool {
	return e.started >= first-reach && e.last <= last+reach
}

func (e *execution) compare(other *execution) int {
	if e.started != other.started {
		return cmp.Compare(e.started, other.started)
	}
	return cmp.Or(cmp.Compare(e.sequence, other.sequence), strings.Compare(e.reference, other.reference))
}

// merge adds what another record says. The result does not depend on the records' order.
func (e *execution) merge(r *record, t *knownTraits, senders mergedSenders) {
	if cmp.Or(cmp.Compare(t.rank, e.rank), cmp.Compare(t.shape, e.shape), cmp.Compare(r.literals, e.literals)) > 0 {
		e.rank, e.shape, e.literals = t.rank, t.shape, r.literals
	}
	if e.sequence != lineage.FirstOfConnection && (r.sequence == lineage.FirstOfConnection || r.sequence > e.sequence) {
		e.sequence = r.sequence
	}
	if i, found := slices.BinarySearch(e.accesses, t.access); !found && t.access != 0 {
		e.accesses = slices.Insert(e.accesses, i, t.access)
	}
	if e.sender != t.sender {
		e.sender = senders.both(e.sender, t.sender)
	}
	e.started, e.last, e.runs = min(e.started, r.started), max(e.last, r.started), max(e.runs, r.runs)
	e.parent, e.root = max(e.parent, r.parent), max(e.root, r.root)
	e.session, e.tag, e.comment = max(e.session, r.session), max(e.tag, r.tag), max(e.comment, r.comment)
	e.failed, e.refused, e.wrapper, e.sampled = e.failed || t.failed, e.refused || t.refused, e.wrapper || t.wrapper, e.sampled || t.sampled
	e.mayStep = e.mayStep || t.mayStep || r.sequence == lineage.FirstOfConnection
}

// mergedSenders caches the merge of each pair of senders, which is slow to make.
type mergedSenders map[[2]unique.Handle[sender]]unique.Handle[sender]

func (m mergedSenders) both(one, other unique.Handle[sender]) unique.Handle[sender] {
	return lists.Ensure(&m, [2]unique.Handle[sender]{one, other}, func() unique.Handle[sender] {
		a, b := one.Value(), other.Value()
		return unique.Make(sender{a.warehouse, max(a.source, b.source), max(a.principal, b.principal), max(a.role, b.role),
			max(a.client, b.client), max(a.database, b.database), max(a.schema, b.schema)})
	})
}

// referencesIn is the condition that a row has the reference of a record which a condition picks in a part.
func (r *rollup) referencesIn(p part, picked string) string {
	return "reference IN (SELECT reference FROM executions WHERE " + r.within(p) + " AND " + picked + ")"
}

// executions gives those that have a record which a condition picks in a part, with all their other records merged in.
func (r *rollup) executions(p part, picked string) ([]execution, error) {
	records, err := collect(r.ctx, r.conn, (*record).fields,
		"SELECT "+recordColumns+" FROM executions WHERE "+r.within(p.widened())+" AND "+r.referencesIn(p, picked)+" ORDER BY started")
	if err == nil {
		err = r.readTraits(records)
	}
	if err != nil {
		return nil, err
	}
	executions, places, crossing := make([]execution, 0, len(records)), make(map[string]int, len(records)), map[string]bool{}
	senders := mergedSenders{}
	for i := range records {
		next, its := &records[i], r.traits[records[i].traitsNumber]
		place, found := places[next.reference]
		if !found || !executions[place].adjoins(next.started) {
			place, places[next.reference] = len(executions), len(executions)
			executions = append(executions, execution{record: *next, knownTraits: *its, last: next.started})
		}
		executions[place].merge(next, its, senders)
		if next.started < p.Since || next.started >= p.Until {
			crossing[next.reference] = true
		}
	}
	if len(crossing) == 0 {
		return executions, nil
	}
	// A record outside the part may have more within its own reach.
	if err := stageList(r.tx, "strays", "VARCHAR", slices.Collect(maps.Keys(crossing))); err != nil {
		return nil, err
	}
	whole, err := r.executions(p.around(executions), "reference IN (FROM strays)")
	return append(slices.DeleteFunc(executions, func(e execution) bool { return crossing[e.reference] }), whole...), err
}

// readTraits reads the traits of some records, unless they are cached.
func (r *rollup) readTraits(records []record) error {
	if len(r.traits) > maxCached {
		clear(r.traits)
	}
	var missing []uint32
	for i := range records {
		if number := records[i].traitsNumber; r.traits[number] == nil {
			r.traits[number], missing = &knownTraits{}, append(missing, number)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	const wanted = "number IN (FROM missing)"
	err := stageList(r.tx, "missing", "UINTEGER", missing)
	if err == nil {
		err = r.eachTraits(wanted, func(number uint32, of traits) { r.traits[number].traits = of })
	}
	if err != nil {
		return err
	}
	stepping, err := collect(r.ctx, r.conn, itself[uint32],
		"SELECT number FROM traits WHERE "+wanted+" AND (failed OR shape IN (SELECT shape FROM derived.symbols))")
	for _, number := range stepping {
		r.traits[number].mayStep = true
	}
	return err
}

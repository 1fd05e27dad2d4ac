package store

import (
	"cmp"
	"database/sql/driver"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const activityColumns = `warehouse, source, principal, role, signature, claims, default_db, default_schema,
	session_state, shape, accesses, failed, refused, wrapper, sampled`

// relatedEvidence is what other evidence says of some executions.
type relatedEvidence struct {
	// clients are by session, and the rest by key.
	clients map[string]string
	callers map[uint64][]*execution
	claims  map[uint64][]claim
}

// claim is a run's report that it sent a statement. See parseClaims for its text.
type claim struct {
	at   int64
	text string
}

// classify gives each execution its activity, and stores those that are new.
func (r *rollup) classify(p part, executions []execution) error {
	var around relatedEvidence
	err := inTurn(
		func() error {
			return r.stageTimes("present", firstTimes(executions, func(*execution) bool { return true }))
		},
		func() error { return r.followSessions(p, executions) },
		func() error { return r.readClients(p, &around) },
		func() error { return r.readCallers(p, executions, &around) },
		func() error { return r.readClaims(p, &around) })
	if err != nil {
		return err
	}
	if len(r.activities) > maxCached {
		clear(r.activities)
	}
	var unknown []activity
	var h hasher
	ids, signatures := make([]uint64, len(executions)), map[[3]string][2]string{}
	for i := range executions {
		e, s := &executions[i], executions[i].sender.Value()
		labels := around.labelsOf(e)
		signed, known := signatures[labels]
		if !known {
			signed[0], signed[1] = r.rules.Signature(labels[0], labels[1], labels[2])
			signatures[labels] = signed
		}
		claims := around.claimsOn(e)
		ids[i] = h.text(p.warehouse, s.source, s.principal, s.role, signed[0], claims, s.database, s.schema).
			numbers(e.state, e.shape).numbers(e.accesses...).flags(e.failed, e.refused, e.wrapper, e.sampled).sum()
		e.opaque = keyOf(signed[1])
		if e.activity, known = r.activities[ids[i]]; !known {
			r.activities[ids[i]], unknown = 0, append(unknown, activity{e, ids[i], signed[0], claims})
		}
	}
	if err := r.numberActivities(p.warehouse, unknown); err != nil {
		return err
	}
	for i := range executions {
		if executions[i].activity == 0 {
			executions[i].activity = r.activities[ids[i]]
		}
	}
	return nil
}

// activity has one of its executions, which gives the fields that they all share.
type activity struct {
	*execution
	id                uint64
	signature, claims string
}

// numberActivities finds the numbers of those that are stored, and stores the rest.
func (r *rollup) numberActivities(warehouse string, unknown []activity) error {
	var id uint64
	var number uint32
	err := r.eachByID("id, number", "derived.activities", lists.Map(unknown, func(a activity) uint64 { return a.id }), []any{&id, &number},
		func() { r.activities[id] = number })
	unknown = slices.DeleteFunc(unknown, func(a activity) bool { return r.activities[a.id] != 0 })
	if err == nil && len(unknown) > 0 && r.lastActivity == 0 {
		err = r.conn.QueryRowContext(r.ctx, "SELECT coalesce(max(number), 0) FROM derived.activities").Scan(&r.lastActivity)
	}
	if err != nil {
		return err
	}
	return appendRows(r.tx, "derived.activities", unknown, func(row []driver.Value, a *activity) []driver.Value {
		r.lastActivity++
		r.activities[a.id] = r.lastActivity
		s := a.sender.Value()
		return append(row, r.revision, r.lastActivity, a.id, text(warehouse), s.source, s.principal, s.role, text(a.signature), a.claims,
			s.database, s.schema, a.state, a.shape, formatIDs(a.accesses), a.failed, a.refused, a.wrapper, a.sampled)
	})
}

// labelsOf gives an execution's client, tag and comment. Where it has none, its session's or its caller's stands in.
func (s *relatedEvidence) labelsOf(e *execution) [3]string {
	labels := [3]string{cmp.Or(e.sender.Value().client, s.clients[e.session]), e.tag, e.comment}
	for _, caller := range s.callers[e.parent] {
		if e.liesNear(caller.started, caller.last) {
			labels[1], labels[2] = cmp.Or(labels[1], caller.tag), cmp.Or(labels[2], caller.comment)
		}
	}
	return labels
}

// claimsOn gives the claims on an execution, or else on its caller, or else on the first caller of all.
func (s *relatedEvidence) claimsOn(e *execution) string {
	if len(s.claims) == 0 {
		return ""
	}
	var texts []string
	for _, key := range [...]uint64{keyOf(e.reference), e.parent, e.root} {
		for _, c := range s.claims[key] {
			if e.liesNear(c.at, c.at) {
				texts = append(texts, c.text)
			}
		}
		if texts != nil {
			break
		}
	}
	slices.Sort(texts)
	return strings.Join(slices.Compact(texts), "\x1e")
}

// firstTimes gives the time of each session's first execution among those that a test picks.
func firstTimes(executions []execution, picks func(*execution) bool) map[string]int64 {
	first := map[string]int64{}
	for i := range executions {
		if e := &executions[i]; e.session != "" && picks(e) {
			if at, noted := first[e.session]; !noted || e.started < at {
				first[e.session] = e.started
			}
		}
	}
	return first
}

func (t tx) stageTimes(table string, bySession map[string]int64) error {
	return stage(t, table, "name VARCHAR, since BIGINT", slices.Collect(maps.Keys(bySession)),
		func(row []driver.Value, session *string) []driver.Value {
			return append(row, *session, bySession[*session])
		})
}

func (r *rollup) readClients(p part, into *relatedEvidence) error {
	into.clients = map[string]string{}
	var warehouse, session, client string
	return each(r.ctx, r.conn, "SELECT warehouse, session, client FROM sessions WHERE session IN (SELECT name FROM present) AND "+revisions(0, r.revision),
		nil, []any{&warehouse, &session, &client}, func() {
			if r.rules.Warehouse(warehouse) == p.warehouse {
				into.clients[session] = max(into.clients[session], client)
			}
		})
}

func (r *rollup) readCallers(p part, executions []execution, into *relatedEvidence) error {
	into.callers = map[uint64][]*execution{}
	for i := range executions {
		if key := executions[i].parent; key != 0 {
			into.callers[key] = nil
		}
	}
	if len(into.callers) == 0 {
		return nil
	}
	if err := stageList(r.tx, "parents", "UBIGINT", slices.Collect(maps.Keys(into.callers))); err != nil {
		return err
	}
	callers, err := r.executions(p.widened(), "key_of(reference) IN (FROM parents)")
	for i := range callers {
		key := keyOf(callers[i].reference)
		into.callers[key] = append(into.callers[key], &callers[i])
	}
	return err
}

func (r *rollup) readClaims(p part, into *relatedEvidence) error {
	into.claims = map[uint64][]claim{}
	var key uint64
	var c claim
	return each(r.ctx, r.conn, `
		SELECT query_key, epoch_us(declared), concat(consumer_namespace, chr(31), consumer_name, chr(31), query_source)
		FROM (SELECT *, declared AS started FROM declarations)
		WHERE query_key IS NOT NULL AND `+p.widened().condition()+" AND "+revisions(0, r.revision),
		nil, []any{&key, &c.at, &c.text}, func() {
			into.claims[key] = append(into.claims[key], c)
		})
}

func formatIDs(ids []uint64) string {
	return strings.Join(lists.Map(ids, func(id uint64) string { return strconv.FormatUint(id, 10) }), " ")
}

func parseIDs(list string) ([]uint64, error) {
	var ids []uint64
	for field := range strings.FieldsSeq(list) {
		id, err := strconv.ParseUint(field, 10, 64)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// parseClaims splits at ASCII's record and unit separators. A name that holds one claims nothing.
func parseClaims(list string) []lineage.QueryClaim {
	if list == "" {
		return nil
	}
	var claims []lineage.QueryClaim
	for claim := range strings.SplitSeq(list, "\x1e") {
		if fields := strings.Split(claim, "\x1f"); len(fields) == 3 {
			sender := lineage.ConsumerName{Namespace: fields[0], Name: fields[1]}
			claims = append(claims, lineage.QueryClaim{Consumer: sender, Source: fields[2]})
		}
	}
	return claims
}

package pgjudge

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// Effect is how a session noticed a change.
type Effect struct {
	*Session
	Before, After Outcome
	// Direct is set when it notices even if no other session runs.
	Direct bool
}

func (e Effect) Fails() bool { return e.After.Failure != nil && e.After.code() != e.Before.code() }

// Trial is all that came of a change. Nothing of it lasts.
type Trial struct {
	// Refusal is set if the server would not make the change.
	Refusal *pgconn.PgError
	Effects []Effect
	// Publications are those that now send something else.
	Publications []string
}

// Noticed reports whether anything came of the change.
func (t Trial) Noticed() bool { return t.Refusal != nil || t.Effects != nil || t.Publications != nil }

type observation struct {
	refusal   *pgconn.PgError
	outcomes  map[*Session]Outcome
	published map[string]string
}

// run runs a session inside the judge's transaction. What it wrote stays, unless it fails.
func (d *Database) run(s *Session) Outcome {
	start := []string{"savepoint session", "set role " + s.Role, "set search_path = " + cmp.Or(d.paths[s.Role], "default")}
	// A function would otherwise keep a plan for the types of a trial that was rolled back.
	end := []string{"reset role", "reset search_path", "deallocate all", "close all", "discard temp", "discard plans"}
	outcome := d.try(slices.Concat(start, inTrial(s.Statements), end)...)
	if outcome.Failure != nil {
		d.must("rollback to session", "deallocate all")
	}
	return outcome
}

// change is made inside a trial, and gives the server's refusal, if any.
type change func() *pgconn.PgError

func (d *Database) observe(change change, sessions []*Session) observation {
	d.must(append([]string{"begin"}, d.restart...)...)
	defer d.must("rollback")
	o := observation{outcomes: map[*Session]Outcome{}, published: map[string]string{}}
	if change != nil {
		if o.refusal = change(); o.refusal != nil {
			return o
		}
	}
	for _, s := range sessions {
		o.outcomes[s] = d.run(s)
	}
	if change == nil || len(d.baseline.published) > 0 {
		for _, row := range list[struct{ Name, Sends string }](d, `
			select pubname::text, string_agg(concat(schemaname, tablename, attnames, rowfilter), ' ' order by tablename)
			from pg_publication_tables group by 1`) {
			o.published[row.Name] = row.Sends
		}
	}
	return o
}

// trial makes a change, and runs the workload. The rows that a failed writer no longer writes are no effect on their readers.
func (d *Database) trial(change change) Trial {
	sessions := d.Sessions()
	before, after := d.baseline, d.observe(change, sessions)
	if after.refusal != nil {
		return Trial{Refusal: after.refusal}
	}
	var trial Trial
	for _, name := range slices.Sorted(maps.Keys(before.published)) {
		if before.published[name] != after.published[name] {
			trial.Publications = append(trial.Publications, name)
		}
	}
	var running []*Session
	for _, s := range sessions {
		if e := (Effect{Session: s, Before: before.outcomes[s], After: after.outcomes[s]}); e.Fails() {
			trial.Effects = append(trial.Effects, e)
		} else {
			running = append(running, s)
		}
	}
	differs := func(s *Session) bool { return !before.outcomes[s].equal(after.outcomes[s]) }
	if trial.Effects != nil && slices.ContainsFunc(running, differs) {
		before = d.observe(nil, running)
	}
	for _, s := range running {
		if differs(s) {
			trial.Effects = append(trial.Effects, Effect{Session: s, Before: before.outcomes[s], After: after.outcomes[s]})
		}
	}
	for i, e := range trial.Effects {
		alone := []*Session{e.Session}
		trial.Effects[i].Direct = len(trial.Effects) == 1 && e.Fails() && e.After.code() == undefinedColumn ||
			!d.observe(nil, alone).outcomes[e.Session].equal(d.observe(change, alone).outcomes[e.Session])
	}
	return trial
}

const undefinedColumn = "42703"

// Dependent is an object that holds on to a column, by the server's account.
type Dependent struct {
	Kind, Name string
}

type Drop struct {
	Column     Column
	HasDefault bool
	Dependents []Dependent
	// Trial has the refusal of a plain drop, and the effects of one with CASCADE.
	Trial
}

func (d *Database) Columns() []Column {
	var columns []Column
	for _, row := range list[struct{ Schema, Table, Name string }](d, `
		select relnamespace::regnamespace::text, relname::text, attname::text from pg_class c join pg_attribute on attrelid = c.oid
		where relkind in ('r', 'p') and c.oid >= 16384 and attnum > 0 and not attisdropped order by c.oid, attnum`) {
		columns = append(columns, Column{Table: &Table{Schema: row.Schema, Name: row.Table}, Name: row.Name})
	}
	return columns
}

// dependents reads pg_depend, and adds the two holds that it does not list that way round. A catalog
// that is not foreseen here gives the server's own description, which no answer will match.
const dependents = `
with target as (select * from pg_attribute where attrelid = $1::regclass and attname = $2)
select distinct o.type, coalesce(case d.classid
	when 'pg_class'::regclass then case when d.objsubid = 0 then (select relname from pg_class where oid = d.objid)
		else (select attname from pg_attribute where (attrelid, attnum) = (d.objid, d.objsubid)) end
	when 'pg_attrdef'::regclass then (select attname from pg_attrdef x join pg_attribute on (attrelid, attnum) = (adrelid, adnum) where x.oid = d.objid)
	when 'pg_constraint'::regclass then (select conname from pg_constraint where oid = d.objid)
	when 'pg_rewrite'::regclass then (select case rulename when '_RETURN' then relname else rulename end
		from pg_rewrite x join pg_class c on c.oid = ev_class where x.oid = d.objid)
	when 'pg_trigger'::regclass then (select tgname from pg_trigger where oid = d.objid)
	when 'pg_policy'::regclass then (select polname from pg_policy where oid = d.objid)
	when 'pg_proc'::regclass then (select proname from pg_proc where oid = d.objid)
	when 'pg_statistic_ext'::regclass then (select stxname from pg_statistic_ext where oid = d.objid)
	when 'pg_publication_rel'::regclass then (select pubname from pg_publication_rel x join pg_publication p on p.oid = prpubid where x.oid = d.objid)
	end::text, o.identity)
from target join pg_depend d on (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, attrelid, attnum),
	pg_identify_object(d.classid, d.objid, d.objsubid) o
union
select 'partition key', relname::text from target join pg_depend d on (d.objid, d.objsubid, d.deptype) = (attrelid, attnum, 'i')
	join pg_class c on c.oid = d.refobjid
union
select 'parent', relname::text from target join pg_inherits on inhrelid = attrelid and attinhcount > 0 join pg_class c on c.oid = inhparent
order by 1, 2`

var createsView = regexp.MustCompile(`^create (?:or replace )?(?:materialized )?view `)

// Drop drops a column in a trial. If the server refuses, it is dropped with CASCADE, and the views that went with it are
// made again from their SQL where that still runs, as their owners would.
func (d *Database) Drop(c Column) Drop {
	drop := Drop{Column: c}
	for _, dependent := range list[Dependent](d, dependents, c.Table.Full(), c.Name) {
		if dependent == (Dependent{"default value", c.Name}) {
			drop.HasDefault = true
		} else {
			drop.Dependents = append(drop.Dependents, dependent)
		}
	}
	statement := "alter table " + c.Table.Full() + " drop column " + c.String()
	drop.Trial = d.trial(func() *pgconn.PgError { return d.try(statement).Failure })
	if refusal := drop.Refusal; refusal != nil {
		drop.Trial = d.trial(func() *pgconn.PgError {
			failure := d.try(statement + " cascade").Failure
			if failure == nil {
				d.restoreViews()
			}
			return failure
		})
		drop.Refusal = refusal
	}
	return drop
}

func (d *Database) restoreViews() {
	for _, f := range d.Features {
		for _, statement := range f.schema {
			if f.later == nil && createsView.MatchString(statement) && d.try("savepoint view", statement).Failure != nil {
				d.must("rollback to view")
			}
		}
	}
}

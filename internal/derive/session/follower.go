package session

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/v1"
	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

type follower struct {
	platform *platform.Platform
	defaults Defaults
	// entries has the keys as the log spells them. A state has their aliases.
	entries map[string]string
	aliases aliases
	// folded is set while the step at hand has aliases in place of names.
	folded bool
	// sum stands for entries, whatever order they came in.
	sum digest.Sum
	// writers holds what has been added to each temporary table since it was made.
	writers map[string]map[string]bool

	// transaction is nil outside one. It is the newest savepoint, where there is any.
	transaction *transaction
	// aborted is set once an error has cost the transaction.
	aborted bool
	// dropOnCommit lists the keys of the tables that end with the transaction.
	dropOnCommit []string

	// next collects the changes since the last state that was given.
	next State
	last string
	// given lets a session that repeats itself go back to a state that it had.
	given map[digest.Sum]string
}

// transaction is what a rollback restores.
type transaction struct {
	defaults Defaults
	entries  map[string]string
	// A savepoint has a name, and the rest of the transaction as its outer.
	name  string
	outer *transaction
}

// Follow gives the states of a session's steps as JSON. That of a new session is "", and any other's id is the xxh3 hash of its text.
// The steps start from a state in which the session rested. effectsOf is EffectsOf, which the caller may cache.
func Follow(p *platform.Platform, from string, steps []lineage.SessionStep, effectsOf func(lineage.Shape) *Effects) []lineage.FollowedStep {
	effects := lists.Map(steps, func(step lineage.SessionStep) *Effects {
		if step.Passive {
			return noEffects
		}
		return effectsOf(cmp.Or(step.Shape, step.FailedShape))
	})
	outcomes, open := make([]Outcome, len(steps)), make([]bool, len(steps))
	if p.RollsBackDDL {
		outcomes, open = outcomesInSession(steps, effects)
	}
	var rested State
	_ = json.Unmarshal([]byte(from), &rested) // It is one of ours, or empty.
	f, followed := &follower{platform: p, defaults: rested.Defaults, last: from}, make([]lineage.FollowedStep, len(steps))
	for i, step := range steps {
		if step.Reconnects {
			*f = follower{platform: p}
		}
		if step.Passive && len(f.aliases.of) > 0 {
			effects[i] = effectsOf(step.Shape)
		}
		followed[i] = f.step(step, effects[i], outcomes[i])
		followed[i].Rests = followed[i].Rests && !open[i]
	}
	return followed
}

var noEffects = &Effects{}

func (f *follower) step(step lineage.SessionStep, effects *Effects, outcome Outcome) lineage.FollowedStep {
	followed := lineage.FollowedStep{During: f.last, After: f.last, Unfinished: outcome == Unfinished}
	followed.Folded, f.next.Entries = f.fold(step, effects)
	// No later state adds to this one, so a COMMIT that arrives late changes only the DDL's own.
	if outcome != Committed || len(f.next.Entries) > 0 {
		followed.During = f.encodeState(outcome)
	}
	f.next = State{}
	if step.Passive {
		return followed
	}
	f.folded = followed.Folded != nil
	f.follow(*cmp.Or(followed.Folded, &step), effects)
	followed.After = f.state()
	if f.transaction != nil {
		return followed
	}
	f.aliases.release()
	if len(f.entries) == 0 {
		// One that failed is a step even in a session whose BEGIN is not.
		*f, followed.Rests = follower{platform: f.platform, defaults: f.defaults, last: f.last}, !step.Failed
	}
	return followed
}

// nameContext is what completes the names in a step.
func (f *follower) nameContext(step lineage.SessionStep) analyzer.Session {
	session := analyzer.Session{Database: cmp.Or(step.Database, f.defaults.Database), SearchPath: f.defaults.Path}
	if step.Schema != "" {
		session.SearchPath = PathOf(step.Schema)
	}
	return session
}

func (f *follower) state() string {
	d := &f.defaults
	key := f.sum ^ digest.Of(d.Path...).Add(d.LocalPath...).Add(d.Database, d.Role, d.LocalRole)
	body := lists.Ensure(&f.given, key, func() string { return f.encodeState(Committed) })
	f.next, f.last = State{}, body
	return body
}

func (f *follower) encodeState(outcome Outcome) string {
	state := State{Defaults: f.defaults, Outcome: outcome}
	if len(f.entries) > 0 {
		state.Entries, state.Tables = f.next.Entries, f.next.Tables
		if f.last != "" {
			state.Previous = xxh3.HashString(f.last)
		}
	}
	if body := encode(state); body != "{}" {
		return body
	}
	return ""
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (f *follower) set(key, value string) {
	old := f.entries[key]
	if t := f.transaction; t != nil && !strings.HasPrefix(key, PreparedKey("")) {
		if _, noted := t.entries[key]; !noted {
			t.entries[key] = old
		}
	}
	alias := f.aliases.key(key)
	for _, v := range [2]string{old, value} {
		if v != "" {
			f.sum ^= digest.Of(alias, v)
		}
	}
	f.entries = lists.Put(f.entries, key, value)
	if value == "" {
		delete(f.entries, key)
	}
	f.aliases.note(key, value != "")
	f.next.Entries = lists.Put(f.next.Entries, alias, value)
}

func (f *follower) discard(prepared, temporary bool) {
	for key := range f.entries {
		if isPrepared := strings.HasPrefix(key, PreparedKey("")); (isPrepared && prepared) || (!isPrepared && temporary) {
			f.set(key, "")
		}
	}
}

func (f *follower) follow(step lineage.SessionStep, effects *Effects) {
	if step.Failed {
		f.fail(effects)
		return
	}
	session := f.nameContext(step)
	writer := TemporaryTable{Shape: step.Shape.ID, Accesses: step.Accesses, LoggedDatabase: step.Database, LoggedSchema: step.Schema, Defaults: f.defaults}
	for _, written := range effects.mentions {
		if key := f.find(written, session); key != "" {
			writer.Others = lists.Put(writer.Others, key, f.entries[key])
		}
	}
	made := map[string]bool{}
	for _, s := range effects.Statements {
		for _, effect := range s.Effects {
			f.apply(effect)
		}
		for _, change := range s.Changes {
			if change.OfTable() {
				f.change(change, s.Tables, session, writer, made)
			}
		}
		for _, write := range s.Writes {
			if key := f.find(WrittenName(s.Tables[write.Table]), session); key != "" && !made[key] {
				f.write(key, writer)
			}
		}
	}
	if f.transaction == nil {
		f.endTransaction()
	}
}

// fail follows a statement that failed. A COMMIT that does still ends its transaction.
func (f *follower) fail(effects *Effects) {
	f.aborted = f.transaction != nil && f.platform.RollsBackDDL
	for _, s := range effects.Statements {
		if slices.ContainsFunc(s.Effects, func(e analyzer.Effect) bool { return e.Kind == ast.EndTransaction }) {
			f.apply(analyzer.Effect{Kind: ast.EndTransaction})
		}
	}
}

// rollBack restores the session to a savepoint, which stays, or with no name to the start of the transaction.
func (f *follower) rollBack(savepoint string) {
	target := f.transaction
	for target != nil && target.name != savepoint {
		target = target.outer
	}
	if target == nil || !f.platform.RollsBackSettings {
		return
	}
	innermost := f.transaction
	f.transaction = nil
	for undone := innermost; undone != target.outer; undone = undone.outer {
		for key, value := range undone.entries {
			f.set(key, value)
			delete(f.writers, key)
		}
	}
	clear(target.entries)
	f.transaction, f.defaults, f.aborted = target, target.defaults, false
}

func (f *follower) find(written analyzer.Name, session analyzer.Session) string {
	return lists.Find(TemporaryKeys(f.platform, written, session), func(key string) bool { return f.entries[key] != "" })
}

func (f *follower) apply(effect analyzer.Effect) {
	switch effect.Kind {
	case ast.SearchPath:
		path := effect.Path
		if path != nil && len(path) == 0 {
			path = []string{""}
		}
		if effect.Local {
			f.defaults.LocalPath = path
		} else {
			f.defaults.Path, f.defaults.LocalPath = path, nil
		}
	case ast.SetRole:
		if effect.Local {
			f.defaults.LocalRole = effect.Name
		} else {
			f.defaults.Role, f.defaults.LocalRole = effect.Name, ""
		}
	case ast.BeginTransaction:
		f.transaction = cmp.Or(f.transaction, &transaction{defaults: f.defaults, entries: map[string]string{}})
	case ast.Savepoint:
		if f.transaction != nil {
			f.transaction = &transaction{f.defaults, map[string]string{}, effect.Name, f.transaction}
		}
	case ast.Release:
		// Its changes stay with the savepoints, which can no longer be returned to by that name.
		for t := f.transaction; t != nil; t = t.outer {
			if t.name == effect.Name {
				t.name = released
				break
			}
		}
	case ast.RollbackTo:
		f.rollBack(effect.Name)
	case ast.Rollback, ast.EndTransaction:
		if effect.Kind == ast.Rollback || f.aborted {
			f.rollBack("")
		}
		f.endTransaction()
	case ast.UseDatabase:
		f.defaults = Defaults{Database: effect.Name}
	case ast.Prepare:
		f.set(PreparedKey(effect.Name), effect.SQL)
	case ast.Deallocate:
		f.set(PreparedKey(effect.Name), "")
		f.discard(effect.Name == "", false)
	case ast.DiscardTemporary:
		f.discard(false, true)
	case ast.DiscardAll:
		f.transaction, f.aborted, f.defaults = nil, false, Defaults{}
		f.discard(true, true)
	}
}

// released is no savepoint's name.
const released = "\x01"

func (f *follower) endTransaction() {
	f.transaction, f.aborted, f.defaults.LocalPath, f.defaults.LocalRole = nil, false, nil, ""
	for _, key := range f.dropOnCommit {
		f.set(key, "")
	}
	f.dropOnCommit = nil
}

func (f *follower) change(change analyzer.Change, tables []analyzer.TableUse, session analyzer.Session, writer TemporaryTable, made map[string]bool) {
	t := tables[change.Table]
	switch key := f.find(WrittenName(t), session); {
	case change.Kind.Creates() && t.Temporary && (key == "" || !change.Conditional):
		writer.Key = NewTemporaryKey(f.platform, WrittenName(t), session)
		made[writer.Key] = true
		delete(f.writers, writer.Key)
		f.define(writer)
		if change.DropsOnCommit {
			f.dropOnCommit = append(f.dropOnCommit, writer.Key)
		}
	case key == "":
	case change.Kind == lineage.ChangeDrop:
		f.set(key, "")
	case change.Kind == lineage.ChangeRename:
		id, to := f.entries[key], NewTemporaryKey(f.platform, WrittenName(tables[change.To]), session)
		f.set(key, "")
		f.set(to, id)
		delete(f.writers, to)
	case change.Kind == lineage.ChangeAddColumn && !made[key]:
		f.write(key, writer)
	}
}

// write adds a statement to a table that does not have it yet.
func (f *follower) write(key string, writer TemporaryTable) {
	writer.Key, writer.Others = key, maps.Clone(writer.Others)
	delete(writer.Others, key)
	if statement := encode(writer); !f.writers[key][statement] {
		f.writers, writer.Earlier = lists.Put(f.writers, key, lists.Put(f.writers[key], statement, true)), f.entries[key]
		f.define(writer)
	}
}

func (f *follower) define(t TemporaryTable) {
	key, others := t.Key, t.Others
	if f.folded {
		t.Key, t.Others = f.aliases.key(key), nil
		for other, id := range others {
			t.Others = lists.Put(t.Others, f.aliases.key(other), id)
		}
	}
	id := strconv.FormatUint(xxh3.HashString(encode(t)), 36)
	f.next.Tables = lists.Put(f.next.Tables, id, &t)
	f.set(key, id)
}

package derive

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/store"
)

// follower replays the statements of one session.
type follower struct {
	dialect  string
	defaults defaults
	entries  map[string]string
	// sum stands for entries, whatever order they came in.
	sum uint64
	// writers holds what has been added to each temporary table since it was made.
	writers map[string]map[string]bool

	// transaction is nil outside one.
	transaction *transaction
	// dropOnCommit lists the keys of the tables that end with the transaction.
	dropOnCommit []string

	// next collects the changes since the last state that was given.
	next sessionState
	last string
	// given lets a session that repeats itself go back to a state that it had.
	given map[uint64]string
}

// transaction is what a rollback restores.
type transaction struct {
	defaults defaults
	entries  map[string]string
}

func (r *recipe) FollowSession(warehouse string, steps []store.SessionStep) []string {
	f := follower{dialect: r.settings.platform(warehouse).Dialect, entries: map[string]string{},
		writers: map[string]map[string]bool{}, given: map[uint64]string{}}
	effects := make([]*shapeEffects, len(steps))
	for i, step := range steps {
		if r.effects[step.Shape.ID] == nil {
			r.effects[step.Shape.ID] = findEffects(step.Shape)
		}
		effects[i] = r.effects[step.Shape.ID]
	}
	undone := findUndone(steps, effects)
	states := make([]string, len(steps))
	for i, step := range steps {
		f.follow(step, effects[i])
		states[i] = f.state(undone[i])
	}
	return states
}

func (f *follower) state(undone bool) string {
	key := f.sum ^ new(digest).add(f.defaults.Path...).add(f.defaults.LocalPath...).add(f.defaults.Database, f.defaults.Role, f.defaults.LocalRole, strconv.FormatBool(undone)).sum()
	body, known := f.given[key]
	if !known {
		state := sessionState{defaults: f.defaults, Undone: undone}
		if len(f.entries) > 0 {
			state.Entries, state.Tables = f.next.Entries, f.next.Tables
			if f.last != "" {
				state.Previous = store.NewDocument([]byte(f.last)).ID
			}
		}
		if body = encode(state); body == "{}" {
			body = ""
		}
		f.given[key] = body
	}
	f.next, f.last = sessionState{}, body
	return body
}

func (f *follower) set(key, value string) {
	old := f.entries[key]
	if _, noted := f.transaction.undo()[key]; f.transaction != nil && !noted && !strings.HasPrefix(key, preparedKey("")) {
		f.transaction.entries[key] = old
	}
	for _, v := range [2]string{old, value} {
		if v != "" {
			f.sum ^= new(digest).add(key, v).sum()
		}
	}
	if f.entries[key] = value; value == "" {
		delete(f.entries, key)
	}
	f.next.Entries = with(f.next.Entries, key, value)
}

func (t *transaction) undo() map[string]string {
	if t == nil {
		return nil
	}
	return t.entries
}

func (f *follower) discard(prepared, temporary bool) {
	for key := range f.entries {
		if isPrepared := strings.HasPrefix(key, preparedKey("")); (isPrepared && prepared) || (!isPrepared && temporary) {
			f.set(key, "")
		}
	}
}

func (f *follower) follow(step store.SessionStep, effects *shapeEffects) {
	if step.Reconnects {
		f.apply(analyzer.Effect{Kind: analyzer.DiscardAll})
	}
	session := analyzer.Session{Database: cmp.Or(step.Database, f.defaults.Database), SearchPath: f.defaults.Path}
	if step.Schema != "" {
		session.SearchPath = pathOf(step.Schema)
	}
	writer := temporaryTable{Shape: step.Shape.ID, Accesses: step.Accesses, LoggedDatabase: step.Database, LoggedSchema: step.Schema, Defaults: f.defaults}
	for _, written := range effects.mentions {
		if key := f.find(written, session); key != "" {
			writer.Others = with(writer.Others, key, f.entries[key])
		}
	}
	made := map[string]bool{}
	for _, s := range effects.statements {
		for _, effect := range s.Effects {
			f.apply(effect)
		}
		for _, change := range s.Changes {
			if change.Container == nil {
				f.change(change, s.Tables, session, writer, made)
			}
		}
		for _, write := range s.Writes {
			if key := f.find(writtenName(s.Tables[write.Table]), session); key != "" && !made[key] {
				f.write(key, writer)
			}
		}
	}
	if f.transaction == nil {
		f.endTransaction()
	}
}

// find gives the key of the temporary table that a name means, if there is one.
func (f *follower) find(written analyzer.Name, session analyzer.Session) string {
	for _, key := range temporaryKeys(f.dialect, written, session) {
		if f.entries[key] != "" {
			return key
		}
	}
	return ""
}

func (f *follower) apply(effect analyzer.Effect) {
	switch effect.Kind {
	case analyzer.SetSearchPath:
		path := effect.Path
		if path != nil && len(path) == 0 {
			path = []string{""}
		}
		if f.defaults.LocalPath = path; !effect.Local {
			f.defaults.Path, f.defaults.LocalPath = path, nil
		}
	case analyzer.SetRole:
		if f.defaults.LocalRole = effect.Name; !effect.Local {
			f.defaults.Role, f.defaults.LocalRole = effect.Name, ""
		}
	case analyzer.BeginTransaction:
		f.transaction = cmp.Or(f.transaction, &transaction{f.defaults, map[string]string{}})
	case analyzer.Rollback:
		// Only these two can take DDL and settings back.
		if undone := f.transaction; undone != nil && (f.dialect == "postgres" || f.dialect == "redshift") {
			f.transaction, f.defaults = nil, undone.defaults
			for key, value := range undone.entries {
				f.set(key, value)
				delete(f.writers, key)
			}
		}
		f.endTransaction()
	case analyzer.EndTransaction:
		f.endTransaction()
	case analyzer.UseDatabase:
		f.defaults = defaults{Database: effect.Name}
	case analyzer.Prepare:
		f.set(preparedKey(effect.Name), effect.SQL)
	case analyzer.Deallocate:
		f.set(preparedKey(effect.Name), "")
		f.discard(effect.Name == "", false)
	case analyzer.DiscardTemporary:
		f.discard(false, true)
	case analyzer.DiscardAll:
		f.transaction, f.defaults = nil, defaults{}
		f.discard(true, true)
	}
}

func (f *follower) endTransaction() {
	f.transaction, f.defaults.LocalPath, f.defaults.LocalRole = nil, nil, ""
	for _, key := range f.dropOnCommit {
		f.set(key, "")
	}
	f.dropOnCommit = nil
}

func (f *follower) change(change analyzer.Change, tables []analyzer.TableUse, session analyzer.Session, writer temporaryTable, made map[string]bool) {
	newKey := func(t analyzer.TableUse) string {
		return append(temporaryKeys(f.dialect, writtenName(t), session), bareKey(t.Name))[0]
	}
	t := tables[change.Table]
	switch key := f.find(writtenName(t), session); {
	case creates(change.Kind) && t.Temporary && (key == "" || !change.Conditional):
		writer.Key = newKey(t)
		made[writer.Key] = true
		delete(f.writers, writer.Key)
		if f.define(writer); change.DropsOnCommit {
			f.dropOnCommit = append(f.dropOnCommit, writer.Key)
		}
	case key == "":
	case change.Kind == lineage.ChangeDrop:
		f.set(key, "")
	case change.Kind == lineage.ChangeRename:
		id, to := f.entries[key], newKey(tables[change.To])
		f.set(key, "")
		f.set(to, id)
		delete(f.writers, to)
	case change.Kind == lineage.ChangeAddColumn && !made[key]:
		f.write(key, writer)
	}
}

// write adds a statement to a table that does not have it yet.
func (f *follower) write(key string, writer temporaryTable) {
	others := writer.Others
	writer.Key, writer.Others = key, nil
	for other, id := range others {
		if other != key {
			writer.Others = with(writer.Others, other, id)
		}
	}
	if statement := encode(writer); !f.writers[key][statement] {
		f.writers[key], writer.Earlier = with(f.writers[key], statement, true), f.entries[key]
		f.define(writer)
	}
}

func (f *follower) define(t temporaryTable) {
	id := strconv.FormatUint(xxh3.HashString(encode(t)), 36)
	f.next.Tables = with(f.next.Tables, id, &t)
	f.set(t.Key, id)
}

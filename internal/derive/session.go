package derive

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/store"
)

// sessionState is what earlier statements left in a session. It holds statements and no names of
// lasting tables, so it stays true when a schema arrives. Sessions that did the same share one state.
type sessionState struct {
	defaults
	Prepared map[string]string `json:"prepared,omitempty"`
	// Tables has the definitions, by id, of the temporary tables and of those that they were made from.
	Tables map[string]*temporaryTable `json:"tables,omitempty"`
}

// defaults is what gives names their meaning.
type defaults struct {
	// Path is nil until the session sets one.
	Path      []string `json:"path,omitempty"`
	LocalPath []string `json:"localPath,omitempty"`
	Database  string   `json:"database,omitempty"`
	// Temporary gives the id of each temporary table's definition, by its bare name in lower case.
	Temporary map[string]string `json:"temporary,omitempty"`
}

type temporaryTable struct {
	// Key is the bare name under which its writers know it.
	Key     string            `json:"key"`
	Writers []temporaryWriter `json:"writers"`
}

// temporaryWriter is a statement that filled a temporary table, and the defaults that it ran under.
type temporaryWriter struct {
	Shape          uint64   `json:"shape"`
	Accesses       []uint64 `json:"accesses,omitempty"`
	LoggedDatabase string   `json:"loggedDatabase,omitempty"`
	LoggedSchema   string   `json:"loggedSchema,omitempty"`
	Defaults       defaults `json:"defaults"`
}

// shapeEffects is what a shape may do to a session, whatever the catalog.
type shapeEffects struct {
	statements []analyzer.Statement
	// mentions are the bare names of the tables that it names.
	mentions []string
}

// Symbols that are not the names of tables.
const (
	settingSymbol     = "\x01setting"
	transactionSymbol = "\x01transaction"
)

func temporaryKey(name analyzer.Name) string { return strings.ToLower(name[len(name)-1]) }

// onlyReads spares most shapes an analysis.
func onlyReads(text string) bool {
	text = strings.ToLower(text)
	if !strings.HasPrefix(text, "select") && !strings.HasPrefix(text, "with") {
		return false
	}
	return !slices.ContainsFunc([]string{"set_config", "into ", "update ", "delete ", "; "}, func(word string) bool {
		return strings.Contains(text, word)
	})
}

func findEffects(shape store.Shape) *shapeEffects {
	effects := &shapeEffects{}
	if shape.Text == "" || onlyReads(shape.Text) {
		return effects
	}
	for _, s := range sql.Analyze(shape.Text, dialectNamed(shape.Dialect), analyzer.Session{}, analyzer.NoCatalog).Statements {
		if s.Routine != nil {
			continue
		}
		for _, t := range s.Tables {
			effects.mentions = append(effects.mentions, temporaryKey(t.Name))
		}
		if len(s.Effects)+len(s.Changes)+len(s.Writes) > 0 {
			effects.statements = append(effects.statements, s)
		}
	}
	return effects
}

func creates(kind lineage.ChangeKind) bool {
	return kind == lineage.ChangeCreate || kind == lineage.ChangeClone || kind == lineage.ChangeLike
}

func (r *recipe) Symbols(shape store.Shape) (opens, touches []string) {
	for _, s := range findEffects(shape).statements {
		for _, effect := range s.Effects {
			switch {
			case effect.Kind == analyzer.EndTransaction, effect.Kind == analyzer.Rollback:
				touches = append(touches, transactionSymbol)
			case effect.Local:
				opens = append(opens, transactionSymbol)
			case effect.Kind != analyzer.Execute && effect.Kind != analyzer.BeginTransaction:
				opens = append(opens, settingSymbol)
			}
		}
		for _, change := range s.Changes {
			if change.Container != nil {
				continue
			}
			t := s.Tables[change.Table]
			touches = append(touches, temporaryKey(t.Name))
			if t.Temporary && creates(change.Kind) {
				opens = append(opens, temporaryKey(t.Name))
			}
			// The new name of a temporary table is one too, which only the session can tell.
			if change.Kind == lineage.ChangeRename {
				opens = append(opens, temporaryKey(s.Tables[change.To].Name))
			}
		}
		for _, write := range s.Writes {
			touches = append(touches, temporaryKey(s.Tables[write.Table].Name))
		}
	}
	return opens, touches
}

func (r *recipe) FollowSession(warehouse string, steps []store.SessionStep) []string {
	f := follower{sharesSchemas: temporariesShareSchemas(r.settings.platform(warehouse).Dialect), tables: map[string]*temporaryTable{}}
	states := make([]string, len(steps))
	for i, step := range steps {
		if r.effects[step.Shape.ID] == nil {
			r.effects[step.Shape.ID] = findEffects(step.Shape)
		}
		f.follow(step, r.effects[step.Shape.ID])
		if states[i] = encode(f.snapshot()); states[i] == "{}" {
			states[i] = ""
		}
	}
	return states
}

// temporariesShareSchemas reports whether a dialect's temporary tables live in ordinary schemas, and
// so can be named in full. Elsewhere a qualified name is a lasting table's.
func temporariesShareSchemas(dialect string) bool { return dialect == "snowflake" }

func inTemporarySchema(written analyzer.Name) bool {
	if len(written) < 2 {
		return false
	}
	schema := strings.ToLower(written[len(written)-2])
	return strings.HasPrefix(schema, "pg_temp") || schema == "_session"
}

type follower struct {
	sharesSchemas bool
	state         sessionState
	tables        map[string]*temporaryTable
	// schemas has the schema of each temporary table, where they live in ordinary ones.
	schemas map[string]string
}

func (f *follower) follow(step store.SessionStep, effects *shapeEffects) {
	if step.Reconnects {
		f.state = sessionState{}
	}
	writer := temporaryWriter{Shape: step.Shape.ID, Accesses: step.Accesses, LoggedDatabase: step.Database, LoggedSchema: step.Schema,
		Defaults: f.state.defaults}
	writer.Defaults.Temporary = map[string]string{}
	for _, key := range effects.mentions {
		if id, ok := f.state.Temporary[key]; ok {
			writer.Defaults.Temporary[key] = id
		}
	}
	for _, s := range effects.statements {
		for _, effect := range s.Effects {
			f.state.apply(effect)
		}
		for _, change := range s.Changes {
			if change.Container == nil {
				f.change(change, s.Tables, writer)
			}
		}
		for _, write := range s.Writes {
			if t := s.Tables[write.Table]; f.isTemporary(t, step.Schema) {
				f.write(temporaryKey(t.Name), writer)
			}
		}
	}
}

func (s *sessionState) apply(effect analyzer.Effect) {
	switch effect.Kind {
	case analyzer.SetSearchPath:
		path := effect.Path
		if path != nil && len(path) == 0 {
			path = []string{""}
		}
		if s.LocalPath = path; !effect.Local {
			s.Path, s.LocalPath = path, nil
		}
	case analyzer.EndTransaction, analyzer.Rollback:
		s.LocalPath = nil
	case analyzer.UseDatabase:
		s.Database, s.Path = effect.Name, nil
	case analyzer.Prepare:
		s.Prepared = with(s.Prepared, effect.Name, effect.SQL)
	case analyzer.Deallocate:
		if delete(s.Prepared, effect.Name); effect.Name == "" {
			s.Prepared = nil
		}
	case analyzer.DiscardTemporary:
		s.Temporary = nil
	case analyzer.DiscardAll:
		*s = sessionState{}
	}
}

func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	if m == nil {
		m = map[K]V{}
	}
	m[key] = value
	return m
}

func schemaOf(written analyzer.Name, current string) string {
	if len(written) > 1 {
		return written[len(written)-2]
	}
	return current
}

func (f *follower) isTemporary(t analyzer.TableUse, schema string) bool {
	key := temporaryKey(t.Name)
	if _, exists := f.state.Temporary[key]; !exists {
		return false
	}
	if f.sharesSchemas {
		return f.schemas[key] == schemaOf(t.Written, schema)
	}
	return len(t.Written) <= 1 || inTemporarySchema(t.Written)
}

func (f *follower) change(change analyzer.Change, tables []analyzer.TableUse, writer temporaryWriter) {
	t := tables[change.Table]
	key, exists := temporaryKey(t.Name), f.isTemporary(t, writer.LoggedSchema)
	switch {
	case creates(change.Kind) && t.Temporary && (!exists || !change.Conditional):
		f.schemas = with(f.schemas, key, schemaOf(t.Written, writer.LoggedSchema))
		f.define(key, &temporaryTable{Key: key, Writers: []temporaryWriter{writer}})
	case !exists:
	case change.Kind == lineage.ChangeDrop:
		delete(f.state.Temporary, key)
	case change.Kind == lineage.ChangeRename:
		id, to := f.state.Temporary[key], tables[change.To]
		delete(f.state.Temporary, key)
		f.state.Temporary[temporaryKey(to.Name)] = id
		f.schemas[temporaryKey(to.Name)] = schemaOf(to.Written, writer.LoggedSchema)
	case change.Kind == lineage.ChangeAddColumn:
		f.write(key, writer)
	}
}

// write adds a writer unless the table has it, so that a session which repeats itself keeps one state.
func (f *follower) write(key string, writer temporaryWriter) {
	current := f.tables[f.state.Temporary[key]]
	writer.Defaults.Temporary = maps.Clone(writer.Defaults.Temporary)
	delete(writer.Defaults.Temporary, key)
	same := func(other temporaryWriter) bool {
		other.Defaults.Temporary = maps.Clone(other.Defaults.Temporary)
		delete(other.Defaults.Temporary, key)
		return other.Shape == writer.Shape && encode(other) == encode(writer)
	}
	switch {
	case current.Key != key:
		// It was renamed, so its earlier writers knew it by another name. It is carried over whole.
		writer.Defaults.Temporary = with(writer.Defaults.Temporary, key, f.state.Temporary[key])
		f.define(key, &temporaryTable{Key: key, Writers: []temporaryWriter{writer}})
	case !slices.ContainsFunc(current.Writers, same):
		f.define(key, &temporaryTable{Key: key, Writers: append(slices.Clip(current.Writers), writer)})
	}
}

func (f *follower) define(key string, t *temporaryTable) {
	id := strconv.FormatUint(xxh3.HashString(encode(t)), 36)
	f.tables[id] = t
	f.state.Temporary = with(f.state.Temporary, key, id)
}

// snapshot gives the state with the definitions that it needs.
func (f *follower) snapshot() sessionState {
	state := f.state
	state.Tables = map[string]*temporaryTable{}
	var include func(ids map[string]string)
	include = func(ids map[string]string) {
		for _, id := range ids {
			if state.Tables[id] == nil {
				state.Tables[id] = f.tables[id]
				for _, writer := range f.tables[id].Writers {
					include(writer.Defaults.Temporary)
				}
			}
		}
	}
	include(state.Temporary)
	return state
}

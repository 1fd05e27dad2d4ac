// Package session follows the statements of a connection, to find what each one's short names meant.
//
// In: the statements of one session, in order. Out: the State of each, which has its search path, role, temporary
// tables and prepared statements, and whether its DDL was committed. A temporary table's generated name is folded: see aliases.
package session

import (
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// State is what earlier statements left in a session. It holds statements and no names of lasting
// tables, so it stays true when a schema arrives. Sessions that did the same share their states.
// Each gives only what changed, since one session may make thousands of temporary tables.
type State struct {
	Defaults
	// Outcome is that of the DDL in the statement that runs in this state.
	Outcome Outcome `json:"fate,omitzero"`
	// Previous is the id of the state that Entries adds to.
	Previous uint64 `json:"previous,omitzero"`
	// Entries gives a temporary table's definition id by its key, and a prepared statement's text by
	// its PreparedKey. An empty value removes one.
	Entries map[string]string `json:"entries,omitempty"`
	// Tables has the definitions that are new, by id.
	Tables map[string]*TemporaryTable `json:"tables,omitempty"`
}

// Defaults is what completes a short name.
type Defaults struct {
	// Path is nil until the session sets one.
	Path      []string `json:"path,omitempty"`
	LocalPath []string `json:"localPath,omitempty"`
	Database  string   `json:"database,omitempty"`
	Role      string   `json:"role,omitempty"`
	LocalRole string   `json:"localRole,omitempty"`
}

// TemporaryTable defines a temporary table as one statement left it.
type TemporaryTable struct {
	// Key is what the statement knew it by, and Earlier the definition that it added to.
	Key     string `json:"key"`
	Earlier string `json:"earlier,omitempty"`

	Shape          uint64   `json:"shape"`
	Accesses       []uint64 `json:"accesses,omitempty"`
	LoggedDatabase string   `json:"loggedDatabase,omitempty"`
	LoggedSchema   string   `json:"loggedSchema,omitempty"`
	Defaults       Defaults `json:"defaults"`
	// Others are the definitions of the other temporary tables that the statement names, by key.
	Others map[string]string `json:"others,omitempty"`
}

// PreparedKey is the key of a prepared statement, which no table can have.
func PreparedKey(name string) string { return "\x01" + name }

func BareKey(name analyzer.Name) string { return lineage.NameKey(name[len(name)-1]) }

// TemporaryKeys gives the keys of the temporary tables that a name may mean, the one that it would make first.
// Where temporary tables have a schema of their own, a name in any other schema has none.
func TemporaryKeys(p *platform.Platform, written analyzer.Name, session analyzer.Session) []string {
	if p.TemporaryInSchemas {
		// One that was made where the defaults were not known has a shorter key.
		var keys []string
		for name := session.Qualify(written); len(name) > 0; name = name[1:] {
			keys = append(keys, lineage.NameKey(strings.Join(name, ".")))
		}
		return keys
	}
	if len(written) > 1 && !platform.IsTemporarySchema(written[len(written)-2]) {
		return nil
	}
	return []string{BareKey(written)}
}

// NewTemporaryKey gives the key of the temporary table that a statement makes under a name.
func NewTemporaryKey(p *platform.Platform, written analyzer.Name, session analyzer.Session) string {
	return append(TemporaryKeys(p, written, session), BareKey(written))[0]
}

// PathOf gives the search path of a log record's schema, or nil if it has none.
func PathOf(schema string) []string {
	if schema == "" {
		return nil
	}
	return []string{schema}
}

// States finds things in the states of all sessions. The zero value has none.
type States struct {
	byID   map[uint64]*State
	tables map[string]*TemporaryTable
	// keys holds every key that any state has an entry for, which spares most lookups a walk.
	keys map[string]bool
}

// Add changes nothing that could be found before.
func (s *States) Add(byID map[uint64]*State) {
	if s.byID == nil {
		*s = States{byID: map[uint64]*State{}, tables: map[string]*TemporaryTable{}, keys: map[string]bool{}}
	}
	for id, state := range byID {
		s.byID[id] = state
		maps.Copy(s.tables, state.Tables)
		for key := range state.Entries {
			s.keys[key] = true
		}
	}
}

func (s States) Of(id uint64) State {
	if state := s.byID[id]; state != nil {
		return *state
	}
	return State{}
}

func (s States) Entry(id uint64, key string) string {
	for state := s.byID[id]; state != nil && s.keys[key]; state = s.byID[state.Previous] {
		if value, ok := state.Entries[key]; ok {
			return value
		}
	}
	return ""
}

func (s States) Table(id string) *TemporaryTable { return s.tables[id] }

// Effects is what a shape may do to a session, whatever the catalog.
type Effects struct {
	// Statements are those that set something, write or have DDL.
	Statements []analyzer.Statement
	// all has every statement, from when they are first needed.
	all []analyzer.Statement
	// mentions are the tables that it names, as written.
	mentions []analyzer.Name
	// defines is set when it has DDL, or defines a routine.
	defines bool
}

// transactionSymbol is opened with any other, and by any setting, since a rollback may undo that.
const transactionSymbol = "\x01transaction"

func WrittenName(use analyzer.TableUse) analyzer.Name {
	if use.Written != nil {
		return use.Written
	}
	return use.Name
}

func EffectsOf(shape lineage.Shape) *Effects {
	effects := &Effects{}
	if !sql.Classify(shape.Text, platform.For(shape.Dialect).SQL()).Acts {
		return effects
	}
	for _, s := range effects.analysed(shape) {
		effects.defines = effects.defines || s.Routine != nil || len(s.Changes) > 0
		if s.Routine != nil {
			continue
		}
		effects.mentions = append(effects.mentions, lists.Map(s.Tables, WrittenName)...)
		if len(s.Effects)+len(s.Changes)+len(s.Writes) > 0 {
			effects.Statements = append(effects.Statements, s)
		}
	}
	return effects
}

func (e *Effects) analysed(shape lineage.Shape) []analyzer.Statement {
	if e.all == nil {
		e.all = sql.Analyze(shape.Text, platform.For(shape.Dialect).SQL(), analyzer.Session{}, analyzer.NoCatalog).Statements
	}
	return e.all
}

// Symbols lists what a shape opens in its session, such as a temporary table, and what it would change if the session
// had opened it. Only the sessions that open something need be followed.
func Symbols(shape lineage.Shape) (opens, touches []string) {
	effects := EffectsOf(shape)
	if platform.For(shape.Dialect).RollsBackDDL && effects.defines {
		opens = append(opens, transactionSymbol)
	}
	for _, s := range effects.Statements {
		for _, effect := range s.Effects {
			switch effect.Kind {
			case ast.BeginTransaction, ast.EndTransaction, ast.Rollback, ast.Savepoint, ast.RollbackTo, ast.Release:
				touches = append(touches, transactionSymbol)
			case ast.Execute, ast.DefaultPath:
			default:
				opens = append(opens, transactionSymbol)
			}
		}
		for _, change := range s.Changes {
			if !change.OfTable() {
				continue
			}
			t := s.Tables[change.Table]
			touches = append(touches, BareKey(t.Name))
			if t.Temporary && change.Kind.Creates() {
				opens = append(opens, BareKey(t.Name), transactionSymbol)
			}
			// The new name of a temporary table is one too, which only the session can tell.
			if change.Kind == lineage.ChangeRename {
				opens = append(opens, BareKey(s.Tables[change.To].Name), transactionSymbol)
			}
		}
		for _, write := range s.Writes {
			touches = append(touches, BareKey(s.Tables[write.Table].Name))
		}
	}
	opens = lists.AddNew(nil, opens...)
	return opens, lists.Filter(lists.AddNew(nil, touches...), func(symbol string) bool { return !slices.Contains(opens, symbol) })
}

package derive

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/store"
)

// sessionState is what earlier statements left in a session. It holds statements and no names of lasting
// tables, so it stays true when a schema arrives. Sessions that did the same share their states.
// Each gives only what changed, since one session may make thousands of temporary tables.
type sessionState struct {
	defaults
	// Undone is set inside a transaction whose DDL was later rolled back.
	Undone bool `json:"undone,omitempty"`
	// Previous is the id of the state that Entries amends.
	Previous uint64 `json:"previous,omitempty"`
	// Entries gives a temporary table's definition id by its key, and a prepared statement's text by
	// its preparedKey. An empty value removes one.
	Entries map[string]string `json:"entries,omitempty"`
	// Tables has the definitions that are new, by id.
	Tables map[string]*temporaryTable `json:"tables,omitempty"`
}

// defaults is what completes a short name.
type defaults struct {
	// Path is nil until the session sets one.
	Path      []string `json:"path,omitempty"`
	LocalPath []string `json:"localPath,omitempty"`
	Database  string   `json:"database,omitempty"`
	Role      string   `json:"role,omitempty"`
	LocalRole string   `json:"localRole,omitempty"`
}

// temporaryTable defines a temporary table as one statement left it.
type temporaryTable struct {
	// Key is what the statement knew it by, and Earlier the definition that it added to.
	Key     string `json:"key"`
	Earlier string `json:"earlier,omitempty"`

	Shape          uint64   `json:"shape"`
	Accesses       []uint64 `json:"accesses,omitempty"`
	LoggedDatabase string   `json:"loggedDatabase,omitempty"`
	LoggedSchema   string   `json:"loggedSchema,omitempty"`
	Defaults       defaults `json:"defaults"`
	// Others are the definitions of the other temporary tables that the statement names, by key.
	Others map[string]string `json:"others,omitempty"`
}

func preparedKey(name string) string { return "\x01" + name }

func bareKey(name analyzer.Name) string { return strings.ToLower(name[len(name)-1]) }

// temporaryKeys gives the keys of the temporary tables that a name may mean, the one that it would make first.
// Snowflake's live in ordinary schemas. Elsewhere they have one of their own, and any other schema's table lasts.
func temporaryKeys(dialect string, written analyzer.Name, session analyzer.Session) []string {
	if dialect == "snowflake" {
		// One that was made where the defaults were not known has a shorter key.
		var keys []string
		for name := session.Qualify(written); len(name) > 0; name = name[1:] {
			keys = append(keys, strings.ToLower(strings.Join(name, ".")))
		}
		return keys
	}
	if len(written) > 1 {
		if schema := strings.ToLower(written[len(written)-2]); !strings.HasPrefix(schema, "pg_temp") && schema != "_session" {
			return nil
		}
	}
	return []string{bareKey(written)}
}

// sessions finds things in the states of all sessions.
type sessions struct {
	states map[uint64]*sessionState
	tables map[string]*temporaryTable
	// keys holds every key that any state has an entry for.
	keys map[string]bool
}

func indexSessions(states map[uint64]*sessionState) *sessions {
	s := &sessions{states: states, tables: map[string]*temporaryTable{}, keys: map[string]bool{}}
	for _, state := range states {
		for id, definition := range state.Tables {
			s.tables[id] = definition
		}
		for key := range state.Entries {
			s.keys[key] = true
		}
	}
	return s
}

func (s *sessions) entry(state *sessionState, key string) string {
	for ; state != nil && s.keys[key]; state = s.states[state.Previous] {
		if value, ok := state.Entries[key]; ok {
			return value
		}
	}
	return ""
}

// shapeEffects is what a shape may do to a session, whatever the catalog.
type shapeEffects struct {
	statements []analyzer.Statement
	// mentions are the tables that it names, as written.
	mentions []analyzer.Name
	// defines is set when it has DDL, or defines a routine.
	defines bool
}

// Symbols that are not the names of tables.
const (
	settingSymbol     = "\x01setting"
	transactionSymbol = "\x01transaction"
)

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

func writtenName(use analyzer.TableUse) analyzer.Name {
	if use.Written != nil {
		return use.Written
	}
	return use.Name
}

func findEffects(shape store.Shape) *shapeEffects {
	effects := &shapeEffects{}
	if shape.Text == "" || onlyReads(shape.Text) {
		return effects
	}
	for _, s := range sql.Analyze(shape.Text, dialectNamed(shape.Dialect), analyzer.Session{}, analyzer.NoCatalog).Statements {
		if effects.defines = effects.defines || s.Routine != nil || len(s.Changes) > 0; s.Routine != nil {
			continue
		}
		for _, t := range s.Tables {
			effects.mentions = append(effects.mentions, writtenName(t))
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
	effects := findEffects(shape)
	if shape.Dialect == undoingDialect && effects.defines {
		opens = append(opens, transactionSymbol)
	}
	for _, s := range effects.statements {
		for _, effect := range s.Effects {
			switch effect.Kind {
			case analyzer.BeginTransaction, analyzer.EndTransaction, analyzer.Rollback:
				touches = append(touches, transactionSymbol)
			case analyzer.SetSearchPath, analyzer.SetRole:
				opens = append(opens, transactionSymbol)
			case analyzer.Execute:
			default:
				opens = append(opens, settingSymbol)
			}
		}
		for _, change := range s.Changes {
			if change.Container != nil {
				continue
			}
			t := s.Tables[change.Table]
			touches = append(touches, bareKey(t.Name))
			if t.Temporary && creates(change.Kind) {
				opens = append(opens, bareKey(t.Name), transactionSymbol)
			}
			// The new name of a temporary table is one too, which only the session can tell.
			if change.Kind == lineage.ChangeRename {
				opens = append(opens, bareKey(s.Tables[change.To].Name))
			}
		}
		for _, write := range s.Writes {
			touches = append(touches, bareKey(s.Tables[write.Table].Name))
		}
	}
	return opens, touches
}

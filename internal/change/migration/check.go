package migration

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// statement is a statement's tokens. The parser passes over whatever bears on no lineage, mistakes
// included, so this file decides from the tokens whether each part is classified or known to be harmless.
type statement struct {
	text    string
	tokens  []lexer.Token
	dialect *dialect.Dialect
}

func scan(text string, d *dialect.Dialect) statement {
	var s lexer.Scan
	s.Run(text, d)
	return statement{text, s.Tokens[:len(s.Tokens)-1], d}
}

func (s statement) firstLine() int {
	if len(s.tokens) == 0 {
		return 0
	}
	return strings.Count(s.text[:s.tokens[0].Start], "\n")
}

func (s statement) from(i int) statement {
	s.tokens = s.tokens[min(i, len(s.tokens)):]
	return s
}

// index finds a run of words, or gives -1.
func (s statement) index(words ...string) int {
	for i := 0; i+len(words) <= len(s.tokens); i++ {
		if slices.EqualFunc(s.tokens[i:i+len(words)], words, func(t lexer.Token, word string) bool { return t.Text == word }) {
			return i
		}
	}
	return -1
}

func (s statement) has(words ...string) bool { return s.index(words...) >= 0 }

// skip passes over any of some words at the start.
func (s statement) skip(words ...string) statement {
	for len(s.tokens) > 0 && slices.Contains(words, s.tokens[0].Text) {
		s = s.from(1)
	}
	return s
}

// name reads a dotted name from the start.
func (s statement) name() (parts []string, rest statement) {
	for len(s.tokens) > 0 && s.tokens[0].IsName() {
		t := &s.tokens[0]
		part := t.Value(s.text, s.dialect)
		if t.Kind == lexer.Word && !s.dialect.TablesKeepCase {
			part = s.dialect.Unquoted.Apply(part)
		}
		parts, s = append(parts, strings.Split(part, ".")...), s.from(1)
		if len(s.tokens) < 2 || s.tokens[0].Text != "." && (s.tokens[0].Text != "-" || !s.dialect.DashedNames) {
			break
		}
		s = s.from(1)
	}
	return parts, s
}

// outline spells the tokens for a pattern to match: words as they are, a name in quotes as x,
// a dotted name as one word, a constant as 0, and all that is in parentheses as ().
func (s statement) outline() string {
	var words []string
	depth := 0
	for i, t := range s.tokens {
		switch {
		case t.Text == "(":
			if depth++; depth == 1 {
				words = append(words, "()")
			}
		case t.Text == ")":
			depth--
		case depth > 0, t.Text == ".", i > 0 && s.tokens[i-1].Text == ".":
		case t.Kind == lexer.Quoted:
			words = append(words, "x")
		default:
			words = append(words, cmp.Or(t.Text, "0"))
		}
	}
	return strings.Join(words, " ")
}

// actions cuts at the commas outside brackets.
func (s statement) actions() []statement {
	var all []statement
	depth, start := 0, 0
	for i, t := range s.tokens {
		switch t.Text {
		case "(", "[", "<":
			depth++
		case ")", "]", ">":
			depth = max(0, depth-1)
		case ",":
			if depth == 0 {
				all, start = append(all, statement{s.text, s.tokens[start:i], s.dialect}), i+1
			}
		}
	}
	return append(all, s.from(start))
}

// keyName gives the name of the constraint or index that the statement makes, in lower case.
func (s statement) keyName() string {
	i := max(s.index("constraint"), s.index("index"))
	if name, _ := s.from(i+1).skip("concurrently", "if", "not", "exists").name(); i >= 0 && name != nil {
		return lastPart(name)
	}
	return ""
}

var plainUsing = regexp.MustCompile(`^using (\S+( :: [^-+*/|]+)?|cast \(\))$`)

// computesUsing reports whether ALTER TYPE .. USING does more than cast.
func (s statement) computesUsing() bool {
	return slices.ContainsFunc(s.actions(), func(action statement) bool {
		i := action.index("using")
		return i >= 0 && !plainUsing.MatchString(action.from(i).outline())
	})
}

func pattern(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join(alternatives, "|") + `)( |$)`)
}

const (
	relationKind = `((materialized|foreign|external|dynamic|iceberg|hybrid|transient|secure) )?(table|view)`
	optionalName = `(column )?(if exists )?\S+ `
)

var (
	// classified statements are followed by the analyzer.
	classified = pattern(`create (or (replace|alter) )?((global|local|temp|temporary|unlogged|volatile|recursive|secure) )*`+relationKind,
		`(drop|undrop) (`+relationKind+`|schema|database) (if exists )?\S+( (,|-) \S+)*( cascade| restrict| purge)?( cascade| constraints)*$`,
		`alter (schema|database) (if exists )?\S+ (rename to|swap with) \S+$`, `rename table`,
		`truncate|insert|update|delete|merge|with|copy|create unique|create (transient )?(schema|database)|use|do|declare|execute|call`)
	harmless = pattern(`begin|start|commit|end|savepoint|release|set|reset|comment on|grant|analyze|analyse|vacuum|reindex|cluster|lock|refresh`,
		`show|describe|explain|optimize|checkpoint|notify`,
		`create (index|sequence|type|domain|extension|role|user|group|function|procedure|statistics|publication|stage|stream|file format|tag|warehouse|share)`,
		`create or replace (sequence|stage|file format)|drop statistics`,
		`alter (sequence|index|session|warehouse|statistics)|alter default privileges .*grant|alter type \S+ add value|alter publication \S+ add`,
		`alter .* owner to \S+$`)
	alterRelation = pattern(`alter ` + relationKind)
	// housekeeping is what may come before a parenthesis in a SELECT that changes nothing.
	housekeeping = pattern(`set_config|setval|nextval|count|min|max|sum|coalesce|pg_advisory\w*|pg_sleep|select|from|in|exists|where|and|or`)

	knownAction = pattern(`add .+`,
		`drop (columns? )?(if exists )?\S+( cascade| restrict)?$`, `drop constraint (if exists )?\S+( cascade| restrict)?$`,
		`drop (primary key|unique|clustering key|search optimization)`,
		`rename (to|as) \S+$`, `rename (column |constraint )?(if exists )?\S+ to \S+$`, `swap with \S+$`, `set schema \S+$`, `as .+`,
		`(alter|modify|change) `+optionalName+`(type|set data type|set type) .+`,
		`(alter|modify|change) `+optionalName+`((set |drop )?not null|drop default|drop identity( if exists)?)$`,
		`(alter|modify|change) `+optionalName+`(set (default|statistics|storage|compression|options|tag|\(\))|add generated|comment|unset (comment|tag)|encode|restart|reset)`,
		`owner to|validate constraint|alter (constraint|sortkey|distkey|diststyle)|replica identity|cluster (on|by)|attach partition|inherit`,
		`(set|unset|reset) (\(\)|tablespace|logged|unlogged|without|comment|tags?|tblproperties|options|change_tracking|secure|target_lag|warehouse)`,
		`(suspend|resume) recluster|refresh$`)
	// typeAlone is a new type with no TYPE before it, which PostgreSQL does not allow.
	typeAlone = pattern(`(alter|modify|change) ` + optionalName +
		`(\w*(int|char|text|string|float|numeric|decimal|binary)\w*|number|double|real|boolean|date|time\w*|variant)`)
	narrowsAccess = pattern(`(enable|force) row level security|add row access policy|set row filter`,
		`(alter|modify) `+optionalName+`set (masking policy|mask)`)
	removesRows   = pattern(`detach partition|drop (if exists )?partition`)
	setsRetention = pattern(`set (data_retention_time_in_days|options \(\)$)`)
	verbs         = pattern(`add|drop|alter|modify|change|rename|swap|set|unset|owner|enable|disable|validate|attach|detach|force|replica|cluster|reset`)
)

// check says why a statement is not understood, or notes what it does that the analyzer does not report.
func (r *replay) check(s statement) (problem string) {
	switch outline := s.outline(); {
	case len(s.tokens) == 0:
	case slices.ContainsFunc(s.tokens, func(t lexer.Token) bool {
		return t.Kind == lexer.Quoted && strings.Contains(s.text[t.Start:t.End], "${")
	}):
		return "a name in it holds a placeholder"
	case s.has("revoke", "current", "grants"):
		return "what each role may then read is not known"
	case strings.HasPrefix(outline, "refresh materialized view "):
		name, _ := s.from(3).skip("concurrently").name()
		if o := r.known(name); o != nil {
			o.unfilled, o.places[""] = s.has("with", "no", "data"), cmp.Or(o.places[""], r.at)
		}
	case alterRelation.MatchString(outline):
		name, rest := s.from(1+slices.IndexFunc(s.tokens, func(t lexer.Token) bool { return t.Text == "table" || t.Text == "view" })).
			skip("if", "exists", "only").name()
		if name == nil {
			return "the table's name is not plain"
		}
		return r.checkActions(r.Resolve(name, r.session).Name, rest.skip("*"))
	case s.tokens[0].Text == "revoke":
		return r.revoke(s)
	case s.tokens[0].Text == "select":
		for i, t := range s.tokens[1:] {
			if t.Text == "(" && s.tokens[i].IsName() && !housekeeping.MatchString(s.tokens[i].Text) && !s.has("into") {
				return "it calls a function, which may change anything"
			}
		}
	case strings.HasPrefix(outline, "drop index "):
		return r.dropIndex(s.keyName())
	case !classified.MatchString(outline) && !harmless.MatchString(outline):
		words := strings.Fields(outline)
		return "the effect of " + strings.ToUpper(strings.Join(words[:min(2, len(words))], " ")) + " in this form is not known"
	}
	return ""
}

func (r *replay) checkActions(table []string, s statement) (problem string) {
	actions := s.actions()
	if s.index("as") == 0 {
		actions = []statement{s}
	}
	verb := ""
	for _, action := range actions {
		outline := action.outline()
		if verbs.MatchString(outline) {
			verb = action.tokens[0].Text
		} else if verb != "" && r.dialect != dialect.Postgres {
			outline = verb + " " + outline
		}
		var event change.Change
		switch words := strings.Fields(outline); {
		case narrowsAccess.MatchString(outline):
			event = change.Change{Kind: change.PromiseChanged, Code: change.AccessNarrowed, To: "a policy limits the rows or values that readers see"}
		case removesRows.MatchString(outline):
			event = change.Change{Kind: change.DataRestated, To: "a partition is removed"}
		case setsRetention.MatchString(outline) && (action.has("data_retention_time_in_days") || action.has("partition_expiration_days") || action.has("expiration_timestamp")):
			event = change.Change{Kind: change.PromiseChanged, To: "its retention is set anew"}
		case action.has("set", "target_lag"):
			event = change.Change{Kind: change.PromiseChanged, To: "how far it may lag is set anew"}
		case strings.HasPrefix(outline, "add constraint ") && !action.has("drop") && !action.has("alter"):
			if o, _ := r.find(table); o != nil {
				o.addConstraint(action.keyName())
			}
			continue
		case len(words) > 3 && words[0] == "add" && words[1] != "columns" && words[1] != "column" && levenshtein.ComputeDistance(words[1], "column") <= 1,
			len(words) == 2 && words[0] == "drop" && words[1] == "column",
			len(words) > 0 && words[0] == "add" && (action.has("alter", "table") || action.has("drop", "column") || action.has("drop", "table")),
			!knownAction.MatchString(outline) && (r.dialect == dialect.Postgres || !typeAlone.MatchString(outline)):
			return "an action of ALTER is not one that is known"
		default:
			continue
		}
		if o := r.need(table); o != nil {
			r.event(o, event)
		}
	}
	return ""
}

var revokesReading = pattern(`revoke .*\b(select|all|usage)\b`)

func (r *replay) revoke(s statement) (problem string) {
	on, from := s.index("on"), s.index("from")
	if on >= 0 && !revokesReading.MatchString(statement{s.text, s.tokens[:on], s.dialect}.outline()) {
		return ""
	}
	if on < 0 || from < on {
		return "what a role may read is not known"
	}
	grantee, _ := s.from(from+1).skip("role", "group", "user").name()
	for _, target := range (statement{s.text, s.tokens[on+1 : from], s.dialect}).actions() {
		name, rest := target.skip("table", "view").name()
		if name == nil || len(rest.tokens) > 0 {
			return "REVOKE is followed only on tables and views by name"
		}
		if o := r.need(r.Resolve(name, r.session).Name); o != nil {
			r.event(o, change.Change{Kind: change.PromiseChanged, Code: change.AccessNarrowed, To: strings.Join(grantee, ".") + " may no longer read it"})
		}
	}
	return ""
}

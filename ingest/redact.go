package ingest

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/ingest/recent"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/secrets"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
	"github.com/downwind-data/downwind/internal/sql/shape"
	"github.com/downwind-data/downwind/internal/store"
)

const (
	fallbackDialect = "ansi"
	// The cache of statements has so many places, and is emptied when it holds so many bytes.
	cacheEntries = 1 << 14
	cacheBytes   = 16 << 20
	// keptEntries leaves room for each dashboard's tile and each job of a large account.
	keptEntries = 1 << 16
	// accessGeneration is in bytes of stored JSON.
	accessGeneration = 40 << 20
)

// redactor removes what is not to be stored: literals, comments, credentials and most of a structured tag. It is used by one goroutine.
type redactor struct {
	*Pipeline
	// stated is the dialect that the user gave for one namespace.
	stated struct{ namespace, dialect string }

	tags, comments keptTexts
	warehouses     map[string]warehouse
	// statements is placed by a hash, so that it holds neither literals nor a reader's buffers.
	// Most texts have new literals, and a miss costs far less here than in a map.
	statements []statement
	cached     int
	// accesses has the ids of those that a source may report again.
	accesses *recent.Cache[*lineage.Access, uint64]
}

type warehouse struct {
	namespace string
	dialect   *dialect.Dialect
	seed      uint64
}

// statement is what is stored of a logged text.
type statement struct {
	key      xxh3.Uint128
	shape    lineage.Shape
	comment  string
	literals uint64
}

// keptTexts has what is kept of each tag, or of each statement's comments, by a hash.
type keptTexts map[xxh3.Uint128]string

func (k keptTexts) of(texts []string, keep func() string) string {
	var key xxh3.Uint128
	for _, text := range texts {
		key = xxh3.HashString128Seed(text, key.Lo)
	}
	kept, ok := k[key]
	if !ok {
		if len(k) >= keptEntries {
			clear(k)
		}
		kept = strings.Clone(keep())
		k[key] = kept
	}
	return kept
}

func newRedactor(p *Pipeline) *redactor {
	return &redactor{
		Pipeline: p, tags: keptTexts{}, comments: keptTexts{},
		warehouses: map[string]warehouse{}, accesses: recent.New[*lineage.Access, uint64](accessGeneration),
	}
}

func (r *redactor) useDialect(namespace, name string) {
	r.stated.namespace, r.stated.dialect = namespace, name
	clear(r.warehouses)
}

func (r *redactor) warehouse(spelled string) warehouse {
	w, ok := r.warehouses[spelled]
	if ok {
		return w
	}
	w.namespace = platform.NormalNamespace(spelled)
	name := dialectOf(r.Warehouses, w.namespace)
	if w.namespace == r.stated.namespace {
		name = cmp.Or(r.stated.dialect, name)
	}
	if w.dialect, ok = dialect.ByName(name); !ok {
		w.dialect, _ = dialect.ByName(fallbackDialect)
	}
	w.seed = xxh3.HashString(w.dialect.Name)
	if len(r.warehouses) >= cacheEntries {
		clear(r.warehouses)
	}
	r.warehouses[spelled] = w
	return w
}

// sender redacts what a record says of who sent its statement, and where.
func (r *redactor) sender(e *lineage.Execution) {
	for _, name := range [...]*string{&e.ID, &e.Session, &e.Principal, &e.Role, &e.Database, &e.Schema} {
		*name = secrets.Strip(*name)
	}
	e.Client = secrets.StripProse(e.Client)
	if e.Tag != "" {
		e.Tag = r.tags.of([]string{e.Tag}, func() string { return r.Tools.KeepTag(e.Tag) })
	}
}

func (r *redactor) statement(sql string, w warehouse, cut bool) statement {
	seed := w.seed
	if cut {
		seed++
	}
	key := xxh3.HashString128Seed(sql, seed)
	if r.statements == nil {
		r.statements = make([]statement, cacheEntries)
	}
	known := &r.statements[key.Lo%cacheEntries]
	if known.key == key {
		return *known
	}
	s := shape.Of(restoreLineEnd(sql, w.dialect), w.dialect)
	result := statement{key: key, literals: secrets.Sum(r.Store.DigestKey(), s.Literals)}
	if len(s.Comments) > 0 {
		result.comment = r.comments.of(s.Comments, func() string { return stripStrings(r.Tools.KeepComments(s.Comments)) })
	}
	if s.Text != "" {
		if r.KeepLiterals {
			s.Text = sql
		}
		result.shape = store.NewShape(w.dialect.Name, s.Text, cut || s.Cut)
	}
	r.cached += result.size() - known.size()
	if r.cached > cacheBytes {
		clear(r.statements)
		r.cached = result.size()
	}
	*known = result
	return result
}

// toolCommentEnd matches how the comments of Looker and Metabase end.
var toolCommentEnd = regexp.MustCompile(`(?:\}'?|queryHash: \w+)\s`)

// restoreLineEnd parts a tool's comment from the query that follows on its line, as after an export that drops line ends.
func restoreLineEnd(sql string, d *dialect.Dialect) string {
	if !strings.HasPrefix(sql, "--") || strings.Contains(strings.TrimSpace(sql), "\n") {
		return sql
	}
	const lookedAt = 256
	var scan lexer.Scan
	for _, match := range toolCommentEnd.FindAllStringIndex(sql, -1) {
		end := match[1]
		scan.Run(sql[end:min(end+lookedAt, len(sql))], d)
		if first := scan.Tokens[0].Text; first == "select" || first == "with" || first == "(" {
			return sql[:end-1] + "\n" + sql[end:]
		}
	}
	return sql
}

func (s *statement) size() int { return len(s.shape.Text) + len(s.comment) }

func (r *redactor) access(access *lineage.Access) (store.Document, error) {
	if id, ok := r.accesses.Get(access); ok {
		return store.LazyDocument(id, access), nil
	}
	document, err := store.Encode(access)
	kept := stripped(document)
	// A cached one is encoded later from the value, which would bring its credentials back.
	if err == nil && kept.ID == document.ID {
		r.accesses.Put(access, document.ID, len(document.Body))
	}
	return kept, err
}

func stripped(d store.Document) store.Document {
	if body := stripStrings(d.Body); body != d.Body {
		return store.NewDocument([]byte(body))
	}
	return d
}

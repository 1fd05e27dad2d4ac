package ingest

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"regexp"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/ingest/recent"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/shape"
	"github.com/downwind-data/downwind/internal/store"
)

const (
	fallbackDialect = "ansi"
	// The cache of statements has so many places, and is emptied when it holds so many bytes.
	cacheEntries = 1 << 14
	cacheBytes   = 16 << 20
	// accessGeneration is in bytes of stored JSON.
	accessGeneration = 40 << 20
)

// redactor removes literals and comments from logged SQL. It is used by one goroutine.
type redactor struct {
	*Pipeline
	// stated is the dialect that the user gave for one namespace.
	stated struct{ namespace, dialect string }

	mac        hash.Hash
	warehouses map[string]warehouse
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
	shape    store.Shape
	comment  string
	literals uint64
}

func newRedactor(p *Pipeline) *redactor {
	return &redactor{
		Pipeline: p, mac: hmac.New(sha256.New, p.Store.DigestKey()),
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
	w.namespace = lineage.NormalNamespace(spelled)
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
	s := shape.Of(unflatten(sql), w.dialect)
	result := statement{key: key, literals: r.digest(s.Literals)}
	if len(s.Comments) > 0 {
		result.comment = r.Tools.KeepComments(s.Comments)
	}
	if s.Text != "" {
		if r.KeepLiterals {
			s.Text = sql
		}
		result.shape = store.NewShape(w.dialect.Name, s.Text, cut || s.Cut)
	}
	if r.cached += result.size() - known.size(); r.cached > cacheBytes {
		clear(r.statements)
		r.cached = result.size()
	}
	*known = result
	return result
}

// flattened finds the end of a tool's comment that the query follows on the same line, as after an export that drops line ends.
var flattened = regexp.MustCompile(`^--.*?(?:\}'?|queryHash: \w+)(\s)\s*(?i:select\b|with\b|\()`)

func unflatten(sql string) string {
	if !strings.HasPrefix(sql, "--") || strings.Contains(strings.TrimSpace(sql), "\n") {
		return sql
	}
	if at := flattened.FindStringSubmatchIndex(sql); at != nil {
		return sql[:at[2]] + "\n" + sql[at[3]:]
	}
	return sql
}

func (s *statement) size() int { return len(s.shape.Text) + len(s.comment) }

func (r *redactor) access(access *lineage.Access) (store.Document, error) {
	if id, ok := r.accesses.Get(access); ok {
		return store.Again(id, access), nil
	}
	document, err := store.Encode(access)
	if err == nil {
		r.accesses.Put(access, document.ID, len(document.Body))
	}
	return document, err
}

// digest is keyed, so that it cannot be matched against guesses without the store's key.
func (r *redactor) digest(literals []byte) uint64 {
	if len(literals) == 0 {
		return 0
	}
	r.mac.Reset()
	r.mac.Write(literals)
	var sum [sha256.Size]byte
	return binary.LittleEndian.Uint64(r.mac.Sum(sum[:0]))
}

func (r *redactor) query(q lineage.Query) lineage.Query {
	if !q.Logged {
		return q
	}
	d, ok := dialect.ByName(q.Dialect)
	if !ok {
		d = r.warehouse(q.Namespace).dialect
	}
	s := shape.Of(q.SQL, d)
	if digest := r.digest(s.Literals); digest != 0 {
		q.Digest = strconv.FormatUint(digest, 16)
	}
	if !r.KeepLiterals {
		q.SQL = s.Text
	}
	return q
}

// content gives a copy fit to store. A reader may share parts of the original between declarations.
func (r *redactor) content(c lineage.Content) lineage.Content {
	if c.Consumer != nil {
		consumer := *c.Consumer
		consumer.Queries = nil
		for _, q := range c.Consumer.Queries {
			consumer.Queries = append(consumer.Queries, r.query(q))
		}
		c.Consumer = &consumer
	}
	datasets := make([]lineage.Dataset, len(c.Datasets))
	for i, dataset := range c.Datasets {
		if dataset.Definition != nil {
			dataset.Definition = new(r.query(*dataset.Definition))
		}
		datasets[i] = dataset
	}
	c.Datasets = datasets
	if c.Account != nil {
		c.Account = new(*c.Account)
		c.Account.Warehouse = r.warehouse(c.Account.Warehouse).namespace
	}
	if c.Coverage != nil {
		c.Coverage = new(*c.Coverage)
		c.Coverage.Warehouse = r.warehouse(c.Coverage.Warehouse).namespace
	}
	return c
}

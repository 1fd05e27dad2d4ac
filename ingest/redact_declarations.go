package ingest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/secrets"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/shape"
	"github.com/downwind-data/downwind/internal/store"
)

// content gives the document to store. It works on a copy, since a reader may share parts between declarations.
func (r *redactor) content(source string, c lineage.Content) (store.Document, error) {
	if c.Consumer != nil {
		c.Consumer = new(*c.Consumer)
		c.Consumer.Queries = lists.Changed(c.Consumer.Queries, func(q lineage.Query) lineage.Query { return r.query(source, q) })
	}
	c.Datasets = slices.Clone(c.Datasets)
	for i, dataset := range c.Datasets {
		if dataset.Definition != nil {
			c.Datasets[i].Definition = new(r.query(source, *dataset.Definition))
		}
	}
	if c.Script != nil {
		c.Script = new(*c.Script)
		d := r.warehouse(c.Script.Namespace).dialect
		c.Script.Parts = lists.Changed(c.Script.Parts, func(part lineage.ScriptPart) lineage.ScriptPart { return r.scriptPart(part, d) })
	}
	if c.Account != nil {
		c.Account = new(*c.Account)
		c.Account.Warehouse = r.warehouse(c.Account.Warehouse).namespace
	}
	if c.Coverage != nil {
		c.Coverage = new(*c.Coverage)
		c.Coverage.Warehouse = r.warehouse(c.Coverage.Warehouse).namespace
	}
	document, err := store.Encode(c)
	return stripped(document), err
}

func (r *redactor) query(source string, q lineage.Query) lineage.Query {
	if slices.Contains(keepsLiterals(), source) {
		return q
	}
	d, ok := dialect.ByName(q.Dialect)
	if !ok {
		d = r.warehouse(q.Namespace).dialect
	}
	redact := shape.Definition
	if q.Logged {
		redact = shape.Of
	}
	s := redact(q.SQL, d)
	q.Digest = cmp.Or(q.Digest, secrets.Digest(r.Store.DigestKey(), s.Literals))
	if !r.KeepLiterals {
		q.SQL = s.Text
	}
	return q
}

// scriptPart gives each statement a digest of its own, at its first line.
func (r *redactor) scriptPart(part lineage.ScriptPart, d *dialect.Dialect) lineage.ScriptPart {
	var text, digests strings.Builder
	for _, piece := range sql.Split(part.SQL, d) {
		s := shape.Definition(piece.Text, d)
		if r.KeepLiterals {
			s.Text = piece.Text
		}
		statement := strings.TrimSpace(s.Text) + ";\n"
		text.WriteString(statement)
		digests.WriteString(secrets.Digest(r.Store.DigestKey(), s.Literals) + strings.Repeat(",", strings.Count(statement, "\n")))
	}
	part.SQL, part.Digest = text.String(), strings.TrimRight(digests.String(), ",")
	return part
}

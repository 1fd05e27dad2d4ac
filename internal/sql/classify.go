package sql

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/parser"
)

// Class is what the statements of a text do, as far as parsing shows. It costs a fraction of an analysis.
type Class struct {
	// Queries is set when one returns rows, and Writes when one changes rows, objects or grants.
	Queries, Writes bool
	// Acts is set unless all are queries that leave the tables and the session as they were.
	Acts bool
	// Defines is set when one may make or alter a table or another object. A drop alone does not count.
	Defines bool
	// CreatesTemporary is set when the first makes a temporary table or view.
	CreatesTemporary bool
	// SetsDefaultPath is set when one gives later sessions another search path.
	SetsDefaultPath               bool
	DeclaresCursor, FetchesCursor bool
	// Procedure is the bare name of the first that is called.
	Procedure string
}

// writingKeywords open the statements that change something, whether or not the parser has a node for it.
var writingKeywords = []string{"insert", "update", "delete", "merge", "truncate", "create", "alter", "drop", "grant", "revoke",
	"comment", "refresh", "cluster", "reassign", "import", "security"}

// Classify parses a text. What it cannot parse may do anything, and so Acts.
func Classify(text string, d *dialect.Dialect) (c Class) {
	defer func() {
		if recover() != nil {
			c = Class{Acts: true, Defines: true}
		}
	}()
	script := parser.Parse(text, d)
	for i := range script.Statements {
		s := &script.Statements[i]
		c.addKeyword(script.Keyword(s), s.Problems != nil)
		c.addNode(s.Node, d)
		if create, ok := s.Node.(*ast.Create); ok && i == 0 {
			c.CreatesTemporary = create.Temporary
		}
	}
	c.Acts = c.Acts || c.Writes || script.HasToken("set_config")
	script.Release()
	return c
}

func (c *Class) addKeyword(keyword string, unparsed bool) {
	c.Writes = c.Writes || slices.Contains(writingKeywords, keyword)
	c.DeclaresCursor = c.DeclaresCursor || keyword == "declare"
	c.FetchesCursor = c.FetchesCursor || keyword == "fetch"
	if unparsed {
		c.Acts = true
		c.Queries = c.Queries || keyword == "select" || keyword == "with"
		c.Defines = c.Defines || keyword == "create" || keyword == "alter"
	}
}

func (c *Class) addNode(node ast.Node, d *dialect.Dialect) {
	switch node := node.(type) {
	case *ast.Query:
		c.Queries, c.Writes = true, c.Writes || modifies(node)
		return
	case *ast.Export:
		c.Queries = true
	case *ast.Modify:
		c.Writes = true
	case *ast.Create:
		c.Writes, c.Defines = true, true
	case *ast.Alter:
		c.Writes = true
		c.Defines = c.Defines || slices.ContainsFunc(node.Changes, func(change ast.Change) bool {
			return change.Kind != lineage.ChangeDrop && change.Kind != lineage.ChangeTruncate
		})
	case *ast.Routine:
		// A block with no name runs at once.
		c.Defines = c.Defines || node.Name != nil
		for _, s := range node.Body {
			c.addNode(s.Node, d)
		}
	case *ast.Evaluate:
		if c.Procedure == "" && len(node.Procedure) > 0 {
			c.Procedure = node.Procedure[len(node.Procedure)-1]
		}
	case *ast.Setting:
		c.SetsDefaultPath = c.SetsDefaultPath || node.Kind == ast.DefaultPath
		c.Writes = c.Writes || node.Kind == ast.Prepare && Classify(node.SQL, d).Writes
	}
	c.Acts = true
}

// modifies reports whether a query holds an INSERT, UPDATE or DELETE, as a CTE can.
func modifies(q *ast.Query) bool {
	return q != nil && (q.Modify != nil || slices.ContainsFunc(q.With, func(cte ast.CTE) bool { return modifies(cte.Query) }))
}

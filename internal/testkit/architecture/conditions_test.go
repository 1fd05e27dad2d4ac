package architecture

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"testing"
)

// In "if f.Name = path; err != nil", the assignment has nothing to do with the condition, and a reader misses it.
func TestAnIfAssignsOnlyWhatItsConditionTests(t *testing.T) {
	files := token.NewFileSet()
	for _, p := range listPackages(t) {
		paths, err := filepath.Glob(filepath.Join(p.Dir, "*.go"))
		if err != nil {
			t.Fatal(err)
		}
		if len(p.GoFiles) > 0 && filepath.IsAbs(p.GoFiles[0]) {
			continue // The generated main package of a test.
		}
		for _, path := range paths {
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution|parser.ParseComments)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				if s, ok := node.(*ast.IfStmt); ok && !ast.IsGenerated(file) && hidesAStatement(s) {
					t.Errorf("%s: move the statement before the if", files.Position(s.Pos()))
				}
			}
		}
	}
}

func hidesAStatement(s *ast.IfStmt) bool {
	var assigned []ast.Expr
	switch first := s.Init.(type) {
	case nil:
		return false
	case *ast.IncDecStmt:
		assigned = []ast.Expr{first.X}
	case *ast.AssignStmt:
		if first.Tok == token.DEFINE {
			return false
		}
		assigned = first.Lhs
	}
	for node := range ast.Preorder(s.Cond) {
		tested, ok := node.(ast.Expr)
		if ok && slices.ContainsFunc(assigned, func(e ast.Expr) bool { return types.ExprString(e) == types.ExprString(tested) }) {
			return false
		}
	}
	return true
}

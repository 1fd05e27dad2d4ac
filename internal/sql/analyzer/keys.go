package analyzer

import "github.com/downwind-data/downwind/internal/sql/ast"

func isEquality(operator string) bool {
	return operator == "=" || operator == "in" || operator == "<=>" || operator == "is distinct from"
}

// equality walks a comparison, and records it as a join key if it matches one column to one of another relation.
func (b *binder) equality(e *ast.Expr, s *scope, c context) {
	mark := len(b.stack)
	b.walk(e.Args[0], s, c)
	middle, left := len(b.stack), b.lastRelation
	b.walk(e.Args[1], s, c)
	if middle == mark || middle == len(b.stack) || !isPlain(e.Args[0]) || !isPlain(e.Args[1]) {
		return
	}
	if left != b.lastRelation {
		b.joinKeys(b.stack[mark:middle], b.stack[middle:])
	} else if s.parent != nil {
		b.correlate(e.Args[0], s, c)
		b.correlate(e.Args[1], s, c)
	}
}

// correlate also gives the outer tables a bare name that a subquery compares with another of its own columns. A name
// that no schema settles is taken to be the nearest table's, but here it is as likely to be an outer one's.
func (b *binder) correlate(e *ast.Expr, s *scope, c context) {
	if e.Kind != ast.Column || len(e.Name) > 1 || b.listedMatches(s.relations, e.Name[0], nil) != nil {
		return
	}
	found := b.matchesOfKind(s.relations, unlisted, e.Name[0], false, nil)
	own := len(found)
	for at := s.parent; at != nil && own > 0; at = at.parent {
		found = b.matchesOfKind(at.relations, unlisted, e.Name[0], false, found)
	}
	if len(found) > own {
		b.pushMatches(found, e.Name[0], e.Pos, c)
	}
}

func isPlain(e *ast.Expr) bool {
	return e.Kind == ast.Column || e.Kind == ast.Subquery || (e.Kind == ast.Cast || e.Kind == ast.Call) && len(e.Args) == 1 && isPlain(e.Args[0])
}

func (b *binder) joinKeys(left, right []source) {
	const mostPairs = 16
	if len(left)*len(right) > mostPairs {
		return
	}
	isKey := func(s source, among []source) bool {
		return s.aggregates&^AggDistinct == 0 && !b.entries[s.id].whole && s.flags&certain != 0 && (len(among) == 1 || s.flags&sameValue != 0)
	}
	for _, l := range left {
		for _, r := range right {
			pair := [2]int32{b.entries[l.id].root, b.entries[r.id].root}
			if isKey(l, left) && isKey(r, right) && !b.keysSeen[pair] {
				b.keysSeen[pair] = true
				b.out.JoinKeys = append(b.out.JoinKeys, [2]ColumnRef{b.ref(pair[0]), b.ref(pair[1])})
			}
		}
	}
}

func (b *binder) groupKeys(sources []source) {
	for _, s := range sources {
		key := [2]int32{b.entries[s.id].root, -1}
		if !b.entries[s.id].whole && !b.keysSeen[key] {
			b.keysSeen[key] = true
			b.out.GroupKeys = append(b.out.GroupKeys, b.ref(key[0]))
		}
	}
}

package deprecation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Notice tells one owner what changes, why, what it does to the numbers, and by when.
type Notice struct {
	// Owner has no name for the consumers that nobody owns.
	Owner   lineage.Owner
	Subject string
	// Body is plain text.
	Body   string
	MoveBy impact.Instant
	Rows   []*Row
}

// Contacts gives whom to ask about a row: its owners, or else the accounts that it runs under.
func (r *Row) Contacts() []lineage.Owner {
	if len(r.Owners) > 0 {
		return r.Owners
	}
	var accounts []string
	for _, dependency := range r.Dependencies {
		if dependency.Activity != nil {
			accounts = append(accounts, dependency.Activity.Principal.Name)
		}
	}
	return lists.Map(lists.Distinct(accounts), func(name string) lineage.Owner { return lineage.Owner{Name: name} })
}

// Notices gives one for each owner who has a consumer that is left or may be back, the most urgent first.
func (m *Matrix) Notices() []*Notice {
	byOwner := map[string]*Notice{}
	for _, row := range m.Rows {
		if m.Gone(row) {
			continue
		}
		owners := row.Contacts()
		if len(owners) == 0 {
			owners = []lineage.Owner{{}}
		}
		for _, owner := range owners {
			n := lists.Ensure(&byOwner, strings.ToLower(owner.Name), func() *Notice { return &Notice{Owner: owner, MoveBy: impact.Forever} })
			n.Owner.Contact, n.MoveBy, n.Rows = cmp.Or(n.Owner.Contact, owner.Contact), min(n.MoveBy, row.deadline()), append(n.Rows, row)
		}
	}
	notices := slices.SortedFunc(maps.Values(byOwner), func(a, b *Notice) int {
		return cmp.Or(cmp.Compare(a.MoveBy, b.MoveBy), strings.Compare(a.Owner.Name, b.Owner.Name))
	})
	for _, n := range notices {
		n.Subject, n.Body = fmt.Sprintf("Move off %s by %s", m.Name(), n.MoveBy.Date()), m.noticeBody(n.Rows)
	}
	return notices
}

func (r *Row) deadline() impact.Instant {
	if r.Exception != nil {
		return impact.At(r.Exception.ExpiresAt)
	}
	return r.MoveBy
}

func (m *Matrix) noticeBody(rows []*Row) string {
	what := fmt.Sprintf("What changes: %s will be removed on %s.", m.Name(), m.RemovalDate(m.AsOf).Date())
	if m.Replacement == nil {
		what += " It has no replacement."
	} else {
		what += fmt.Sprintf(" Use %s, which is usable from %s.", m.ReplacementName(), impact.At(m.UsableFrom).Date())
	}
	lines := []string{what, "Why: " + m.Reason,
		"The numbers: " + cmp.Or(m.Effect, "The effect has not been stated. Compare your results before you switch."), "By when:"}
	for _, row := range rows {
		line := fmt.Sprintf("- %s, by %s: %s", row.Name, row.deadline().Date(), strings.ToLower(strings.ReplaceAll(string(row.Status), "_", " ")))
		if len(row.Columns) > 0 && m.Old.Column == nil {
			line += "; uses " + strings.Join(row.Columns, ", ")
		}
		if lacking := m.lacking(row.Columns); len(lacking) > 0 {
			line += "; the replacement has no " + strings.Join(lacking, ", ")
		}
		if row.Status == Quiet {
			line += "; may be back at the quarter's end"
		} else if !row.Certain {
			line += "; may not use it at all"
		}
		lines = append(lines, line)
	}
	return strings.Join(append(lines, fmt.Sprintf("Ask %s if you need help or more time.", m.Owner)), "\n")
}

// lacking gives the columns that a replacement for a whole dataset is known not to have.
func (m *Matrix) lacking(columns []string) []string {
	if m.Old.Column != nil || m.New.Dataset == nil || !m.New.Dataset.Complete {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(columns), func(name string) bool {
		return slices.ContainsFunc(m.New.Dataset.Columns, func(c *impact.Column) bool { return !c.Dropped && lineage.SameName(c.Name, name) })
	})
}

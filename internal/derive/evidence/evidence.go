// Package evidence is the input of the stages: all that is stored, decoded, and filed by what it is about.
package evidence

import (
	"cmp"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/session"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/workload"
)

// SameRun is the time within which a workload's statements count as one run of it.
const SameRun = impact.OneDay / 24

// Logs is what the query logs hold, with repeated executions counted by day.
type Logs struct {
	// Activities is keyed by id.
	Activities keyed.Results[*Activity]
	Shapes     map[uint64]*Shape
	Accesses   map[uint64]*lineage.Access
	Sessions   session.States
}

type Shape struct {
	lineage.Shape
	sql.Class
}

func NewShape(shape lineage.Shape) Shape {
	return Shape{shape, sql.Classify(shape.Text, platform.For(shape.Dialect).SQL())}
}

// Activity is all the executions of one statement by one sender, in one setting.
type Activity struct {
	lineage.Activity
	// SQL is the shape that Shape names. Its text is empty if the log has none.
	SQL    *Shape
	Sender *workload.Signature
	// Days are in order, and there is at least one.
	Days []impact.DayCount
	// LastReference is the log's id of the newest execution, if that is known.
	LastReference string
}

func (a *Activity) Key() keyed.Key { return keyed.Key(a.ID) }

func (a *Activity) Compare(other *Activity) int { return cmp.Compare(a.ID, other.ID) }

func (a *Activity) FirstRun() impact.Instant { return a.Days[0].Earliest }

func (a *Activity) LastRun() impact.Instant { return a.Days[len(a.Days)-1].Latest }

// LoggedBy gives the platform whose own log has it, whatever its namespace says. Such a kind of log is named as postgres-csvlog is.
func (a *Activity) LoggedBy() *platform.Platform {
	dialect, _, _ := strings.Cut(a.Source, "-")
	return platform.For(dialect)
}

type Login struct{ Warehouse, Name string }

func (l Login) Key() keyed.Key { return digest.Of(l.Warehouse, l.Name) }

func (a *Activity) Login() Login { return Login{a.Warehouse, cmp.Or(a.Principal, "(unknown)")} }

// CameOrWent leaves out the activities that only ran again.
func (l *Logs) CameOrWent() []keyed.Change[*Activity] {
	return lists.Filter(l.Activities.Changes(), func(c keyed.Change[*Activity]) bool { return c.Old == nil || c.New == nil })
}

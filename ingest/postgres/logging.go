package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// loggingWatch finds the times at which a log itself shows that statements were being left out.
// A change matters only if no other setting went on logging the same roles' reads.
type loggingWatch struct {
	// reads gives when a setting was seen to log everything of a sender.
	reads   map[loggedBy]*lineage.Span
	changes []*timedChange
	// silenced holds the changes of the sessions that have had no read logged since, by session.
	silenced map[string][]*timedChange
	restarts []time.Time
	latest   time.Time
}

type loggedBy struct {
	sender  Scope
	setting string
}

type timedChange struct {
	change
	at time.Time
	// by is the statement that made it, if any. until is when its session next had a read logged, or ended.
	by    *statement
	until time.Time
}

func (c *timedChange) raises() bool {
	return isOn(c.setting, c.value) && (!c.reset || c.setting == logLevel)
}

// sawRead notes a statement that a setting logs only when it logs everything.
func (w *loggingWatch) sawRead(session string, sender Scope, setting string, s *statement) {
	if changes := w.silenced[session]; len(changes) > 0 && changes[len(changes)-1].by != s {
		w.resume(session, s.At)
	}
	seen := lists.Ensure(&w.reads, loggedBy{sender, setting}, func() *lineage.Span { return &lineage.Span{} })
	seen.From, seen.To = cmp.Or(seen.From, s.At), s.At
}

func (w *loggingWatch) sawStatement(session string, sender Scope, s *statement) {
	if s.At.After(w.latest) {
		w.latest = s.At
	}
	for _, c := range changesIn(s.logged, sender) {
		timed := &timedChange{change: c, at: s.At, by: s}
		w.changes = append(w.changes, timed)
		if c.inSession {
			w.silenced[session] = append(w.silenced[session], timed)
		}
	}
}

// resume notes that a session leaves nothing out from a time on.
func (w *loggingWatch) resume(session string, at time.Time) {
	for _, c := range w.silenced[session] {
		c.until = at
	}
	delete(w.silenced, session)
}

// holes gives the holes that the changes so far have opened or ended, and forgets those changes.
func (w *loggingWatch) holes() []*lineage.Coverage {
	changes := slices.DeleteFunc(w.changes, func(c *timedChange) bool { return c.by != nil && c.by.failed })
	var found []*lineage.Coverage
	for i, c := range changes {
		found = append(found, w.holesOf(c, changes[:i], changes[i+1:])...)
	}
	for _, at := range w.restarts {
		// A restart reads the configuration afresh, and does not say what changed.
		if w.readAfter(Scope{}, at) {
			found = append(found, holeEnd(Scope{}.HoleName(), "", at), holeEnd(logLevel+" of "+Scope{}.String(), "", at))
		}
	}
	w.changes, w.restarts = nil, nil
	clear(w.silenced)
	return found
}

func holeEnd(name, database string, at time.Time) *lineage.Coverage {
	return &lineage.Coverage{Database: database, Span: lineage.Span{From: at, To: at.Add(time.Microsecond)}, Ends: name}
}

func (w *loggingWatch) holesOf(c *timedChange, earlier, later []*timedChange) []*lineage.Coverage {
	name, whose := c.scope.HoleName(), c.scope.String()
	if c.inSession {
		name, whose = "logging of sessions of "+c.scope.Role, "a session of "+c.scope.Role
	} else if c.setting == logLevel {
		name = logLevel + " of " + whose
	}
	hole := func(from, to time.Time, text string) *lineage.Coverage {
		return &lineage.Coverage{Database: c.scope.Database, Span: lineage.Span{From: from, To: to},
			Hole: &lineage.Hole{Kind: lineage.HoleUnlogged, Name: name, Text: text}}
	}
	lowered := fmt.Sprintf("The log shows that %s was lowered for %s.", c.setting, whose)
	previous := lastChange(earlier, c.scope, c.setting)
	end := holeEnd(name, c.scope.Database, c.at)

	switch {
	case c.inSession && (c.reset || c.raises()):
	case c.raises():
		if c.reloaded && previous == nil && w.wasOff(c) {
			text := fmt.Sprintf("The log shows that %s was raised for %s only at the end of that time.", c.setting, whose)
			return []*lineage.Coverage{end, hole(lineage.AllTime.From, c.at, text)}
		}
		return []*lineage.Coverage{end}
	case c.reset && (previous != nil && !previous.raises() || w.readAfter(c.scope, c.at) || !w.readBefore(c)):
		// What it falls back to is not logged. It is a lowering only if the scope's reads stop with it.
		return []*lineage.Coverage{end}
	case c.setting != logLevel && (otherSettingIsOn(c, earlier, later) || w.loggedOtherwise(c, true)):
	case c.inSession:
		return []*lineage.Coverage{hole(c.at, cmp.Or(c.until, w.latest).Add(time.Microsecond), lowered)}
	default:
		return []*lineage.Coverage{hole(c.at, lineage.AllTime.To, lowered)}
	}
	return nil
}

// lastChange gives the latest change of a setting that outlasts its session, or nil.
func lastChange(changes []*timedChange, scope Scope, setting string) *timedChange {
	for _, c := range slices.Backward(changes) {
		if c.scope == scope && c.setting == setting && !c.inSession {
			return c
		}
	}
	return nil
}

// otherSettingIsOn reports whether another setting was turned on for the scope, before a change or in the same reload.
func otherSettingIsOn(c *timedChange, earlier, later []*timedChange) bool {
	if sameReload := slices.IndexFunc(later, func(l *timedChange) bool { return !l.reloaded || l.at.Sub(c.at) > time.Second }); sameReload >= 0 {
		later = later[:sameReload]
	}
	return slices.ContainsFunc(statementSettings, func(setting string) bool {
		last := lastChange(slices.Concat(earlier, later), c.scope, setting)
		return setting != c.setting && last != nil && last.raises()
	})
}

// wasOff reports whether turning a setting on shows that reads were not logged until then.
func (w *loggingWatch) wasOff(c *timedChange) bool {
	// Several values of pgaudit.log are enough, so a new one may follow another.
	return c.setting != logLevel && (c.setting != byAudit || !w.readBefore(c)) && !w.loggedOtherwise(c, false)
}

// saw reports whether any reads within a scope were logged in a way that matches.
func (w *loggingWatch) saw(scope Scope, matches func(loggedBy, *lineage.Span) bool) bool {
	for by, seen := range w.reads {
		if scope.includes(by.sender) && matches(by, seen) {
			return true
		}
	}
	return false
}

func (w *loggingWatch) sawOtherThan(scope Scope, setting string) bool {
	return w.saw(scope, func(by loggedBy, _ *lineage.Span) bool { return by.setting != setting })
}

func (w *loggingWatch) readBefore(c *timedChange) bool {
	return w.saw(c.scope, func(by loggedBy, seen *lineage.Span) bool { return by.setting == c.setting && seen.From.Before(c.at) })
}

func (w *loggingWatch) readAfter(scope Scope, at time.Time) bool {
	return w.saw(scope, func(_ loggedBy, seen *lineage.Span) bool { return seen.To.After(at) })
}

// loggedOtherwise reports whether other settings logged the scope after a change, or before it. Every role that the
// changed setting ever logged must show so, since a role may have a setting of its own.
func (w *loggingWatch) loggedOtherwise(c *timedChange, after bool) bool {
	scope := c.scope
	if !w.readAfter(scope, time.Time{}) {
		scope = Scope{}
	}
	lost := func(by loggedBy, _ *lineage.Span) bool {
		return by.setting == c.setting && !slices.ContainsFunc(statementSettings, func(other string) bool {
			seen := w.reads[loggedBy{by.sender, other}]
			return other != c.setting && seen != nil && (after && seen.To.After(c.at) || !after && seen.From.Before(c.at))
		})
	}
	return w.sawOtherThan(scope, c.setting) && !w.saw(scope, lost)
}

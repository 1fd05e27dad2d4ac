package edges

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/attribute"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/jobs"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/objects"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// kind is what a piece comes from. Ties in answers go to the earlier kind.
type kind uint64

const (
	ofReplay kind = iota
	ofPerson
	ofJob
	ofStated
	ofStatement
	ofObject
	ofTable
	kinds
)

func pieceKey(k kind, source keyed.Key) keyed.Key {
	const kindBits = 3
	return keyed.Key(k)<<(64-kindBits) | source>>kindBits
}

// piece is the links of one job, statement, object or the like. A list of links may be an earlier stage's, so it is
// replaced and never written to.
type piece struct {
	key      keyed.Key
	lineage  []*lineageGroup
	readings []readingGroup
	// unlinked are the activities of a statement that reads no table.
	unlinked []uint64
	// workloads stand for an object, or for the subscribers of a publication. job is the id of the one that stands for object.
	workloads []*impact.Workload
	object    *objects.Object
	job       string
}

type basis struct {
	flow.Basis
	// job is the id of a workload.
	job          string
	omitsFilters bool
}

// lineageGroup is the links into one table that rest on one basis. See replay.Lineage.
type lineageGroup struct {
	piece keyed.Key
	place int

	target  tables.ID
	links   []flow.Link
	basis   *basis
	outputs []lineage.Part
	doubts  []flow.Doubt
	creates bool
	// within is set for an object's lineage inside its table, which is no sight of the table's making.
	within bool
	ofView bool
}

func (g *lineageGroup) Compare(other *lineageGroup) int {
	return cmp.Or(g.piece.Compare(other.piece), cmp.Compare(g.place, other.place))
}

// readingGroup is an impact.Reading with its links, and with ids for its workloads and activities.
type readingGroup struct {
	links      []flow.Link
	consumer   string
	basis      *basis
	texts      []flow.Text
	activities []uint64
	runs       []string
	exports    bool
}

// linker makes one piece.
type linker struct {
	piece
	stage   *Stage
	in      Input
	lookups *keyed.Lookups
	known   *tables.Tables
	jobs    jobs.Jobs
	objects *objects.Objects
}

func (k *linker) addLineage(target tables.ID, links []flow.Link, b *basis) *lineageGroup {
	g := &lineageGroup{piece: k.key, place: len(k.lineage), target: target, links: links, basis: b}
	k.lineage = append(k.lineage, g)
	return g
}

func (s *Stage) link(in Input) {
	parts := keyed.Parts[*piece]{}
	update := func(of kind, link func(*linker, keyed.Key), changed ...[]keyed.Key) []keyed.Change[*piece] {
		s.byKind[of].Update(func(key keyed.Key, l *keyed.Lookups) *piece {
			k := &linker{piece: piece{key: pieceKey(of, key)}, stage: s, in: in, lookups: l, known: in.Jobs.Tables.Tables(l),
				jobs: in.Jobs.Find(l), objects: in.Objects.Objects(l)}
			link(k, key)
			if len(k.lineage)+len(k.readings)+len(k.unlinked) == 0 && k.object == nil {
				return nil
			}
			k.linkLocations()
			return new(k.piece)
		}, changed...)
		changes := s.byKind[of].Changes()
		keyed.Split(parts, changes, func(p *piece, give func(keyed.Key, *piece)) { give(p.key, p) })
		return changes
	}
	reattributed := s.indexActivities(in)
	s.indexFed(in)
	keyed.File(&s.direct, update(ofReplay, (*linker).linkReplayed, in.Replay.Groups.Keys()), fileLineage)
	keyed.File(&s.direct, update(ofJob, (*linker).linkJob, in.Jobs.Jobs.Keys(), in.Jobs.Versions.Keys()), fileLineage).Commit()
	update(ofPerson, (*linker).linkDeclared, in.Jobs.Declared.Keys())
	update(ofStated, (*linker).linkStated, in.Jobs.Stated.Keys())
	update(ofStatement, (*linker).linkStatement, in.Replay.Statements.Keys(), reattributed)
	update(ofObject, (*linker).linkObject, in.Objects.All.Keys())
	update(ofTable, (*linker).linkFamily, in.Jobs.Tables.Families.Keys())
	s.raw.Set(parts)
	pieces := s.raw.Changes()
	keyed.File(&s.lineage, pieces, fileLineage).Commit()
	keyed.File(&s.candidates, pieces, fileCandidates)
}

func fileLineage(p *piece, give func(keyed.Key, *lineageGroup)) {
	for _, g := range p.lineage {
		give(tableKey(g.target), g)
	}
}

func (k *linker) linkReplayed(group keyed.Key) {
	for _, l := range k.in.Replay.Groups.Get(nil, group).Lineage {
		g := k.addLineage(l.Target, l.Links, &basis{Basis: l.Basis})
		g.creates, g.outputs, g.doubts = l.Creates, l.Outputs, l.Doubts
	}
}

func (k *linker) linkFamily(family keyed.Key) {
	for _, t := range k.in.Jobs.Tables.Families.Get(nil, family).Tables {
		for _, name := range t.Publications {
			k.export(t, name, flow.Timeless("catalog", name), flow.Star(t.ID))
		}
		if t.Known && t.IsSharded() {
			k.linkWildcard(t)
		}
	}
}

// indexActivities lists them by job, and gives the statements of those that have changed.
func (s *Stage) indexActivities(in Input) (statements []keyed.Key) {
	keyed.Tally(in.Attribution.Activities.Changes(), func(a attribute.Activity, sign int) {
		statements = append(statements, a.Statement.ID)
		if a.Job != (lineage.ConsumerName{}) {
			s.logged.Count(evidence.JobKey(a.Job), a.Key(), sign)
		}
	})
	s.logged.Commit()
	return statements
}

// linkStatement gives the activities of one statement one reading, unless they differ in what is their own output.
func (k *linker) linkStatement(unit keyed.Key) {
	s := k.in.Replay.Statements.Get(nil, unit)
	var owners []lineage.ConsumerName
	for _, a := range s.Activities {
		if len(s.Reads)+len(s.Ran) == 0 {
			if !s.Failed && s.Text.Script != nil && len(s.Steps) == 0 {
				k.unlinked = append(k.unlinked, a.ID)
			}
			continue
		}
		job := k.jobs.Named(k.in.Attribution.Activities.Get(nil, a.Key()).Job)
		isOwnOutput := func(l flow.Link) bool {
			return !l.Condition && !l.Has(impact.Indirect) && slices.Contains(job.Outputs, l.From)
		}
		var owner lineage.ConsumerName
		owns := job != nil && !s.Exports && !a.Sender.Exports && slices.ContainsFunc(s.Reads, isOwnOutput)
		if owns {
			owner = job.Name
		}
		i := slices.Index(owners, owner)
		if i < 0 {
			links := lists.Changed(s.Reads, func(l flow.Link) flow.Link {
				if owns && isOwnOutput(l) {
					l.Flags |= impact.Upkeep
				}
				return l
			})
			i, owners = len(owners), append(owners, owner)
			k.readings = append(k.readings, readingGroup{links: links, exports: s.Exports, texts: []flow.Text{s.Text}, runs: k.runBy(s.Statement)})
		}
		k.readings[i].activities = append(k.readings[i].activities, a.ID)
	}
}

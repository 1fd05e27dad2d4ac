package impact

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// SettlementEntry is the kind of journal entry whose body is a Settlement, and whose subject is its ID.
const SettlementEntry = "settlement"

// Settlement is a person's word on what the evidence leaves open. It never outweighs evidence that is certain.
// Its JSON is part of the store's format.
type Settlement struct {
	// Doubt is the id of one that reads only Reads, which may be nothing.
	Doubt string `json:"doubt,omitempty"`
	Reads []Ref  `json:"reads,omitempty"`
	// Consumer is the id of a possible one that does not use Unused.
	Consumer string `json:"consumer,omitempty"`
	Unused   Ref    `json:"unused,omitzero"`
	// About names the doubt or the consumer as it was then.
	About string `json:"about"`

	Note       string    `json:"note"`
	Expires    time.Time `json:"expires"`
	Author     string    `json:"author"`
	RecordedAt time.Time `json:"recordedAt"`
}

// ID is the same for all settlements of one question, so that a later one replaces an earlier.
func (s *Settlement) ID() string {
	return NewID("settlement", s.Doubt, s.Consumer, s.Unused.Namespace, s.Unused.FullName())
}

// Claim says in a sentence what the person vouched for.
func (s *Settlement) Claim() string {
	if s.Doubt == "" {
		return fmt.Sprintf("%s does not use %s", s.About, s.Unused.FullName())
	}
	return fmt.Sprintf("%s reads %s", s.About, s.readsInWords())
}

func (s *Settlement) readsInWords() string {
	if len(s.Reads) == 0 {
		return "no table"
	}
	return "only " + strings.Join(lists.Map(s.Reads, Ref.FullName), ", ")
}

// Settlements lists those that have not expired at a time, oldest first.
func (g *Graph) Settlements(now Instant) []*Settlement {
	var current []*Settlement
	for _, entry := range g.Journal.Current(SettlementEntry) {
		// One that cannot be read settles nothing.
		if s := new(Settlement); json.Unmarshal(entry.Body, s) == nil && At(s.Expires) > now {
			current = append(current, s)
		}
	}
	return current
}

// clearances are the consumers that are said not to use one place, by their ids.
type clearances struct {
	by map[string]*Settlement
	// used are those that have kept a consumer out of an answer.
	used []*Settlement
}

// clearances is nil when there are none, as is usual.
func (g *Graph) clearances(origin Place, now Instant) *clearances {
	var by map[string]*Settlement
	for _, s := range g.Settlements(now) {
		if s.Doubt != "" {
			continue
		}
		if place := g.Resolve(s.Unused); place.Dataset == origin.Dataset && (place.Column == nil || place.Column == origin.Column) {
			by = lists.Put(by, s.Consumer, s)
		}
	}
	if by == nil {
		return nil
	}
	return &clearances{by: by}
}

// clears reports whether a person has vouched for an entity, and notes that the answer rests on that.
func (x *clearances) clears(id string) bool {
	if x == nil || x.by[id] == nil {
		return false
	}
	x.used = lists.AddNew(x.used, x.by[id])
	return true
}

// clearsEdge reports whether an edge from the origin that is not certain is the work of a cleared job, or leads to a cleared dataset.
func (x *clearances) clearsEdge(g *Graph, e *Edge) bool {
	if basis := g.BasisOf(e); basis != nil && basis.Job != nil && x.clears(basis.Job.ID) {
		return true
	}
	return e.To < g.firstReading && x.clears(g.places[e.To].Dataset.ID)
}

// SettleDoubt words a settlement of a doubt, given the names of all that it reads. The error is a Refusal or a *NameError.
func (g *Graph) SettleDoubt(id string, reads []string) (*Settlement, error) {
	for namespace, w := range g.warehouses {
		for i := range w.Doubts {
			doubt := &w.Doubts[i]
			if !doubt.Code.Blocking() || doubt.id(namespace) != id {
				continue
			}
			s := &Settlement{Doubt: id, About: doubt.about()}
			for _, name := range reads {
				place, err := g.Place(name, namespace)
				if err != nil {
					return nil, err
				}
				s.Reads = append(s.Reads, place.Ref(name))
			}
			return s, nil
		}
	}
	return nil, Refuse("no doubt has the id %q: `downwind consumers` lists those that block a column", id)
}

func (d *Doubt) about() string {
	switch {
	case d.Activity == nil:
		return "what is not logged of " + d.Subject
	case d.Subject != "":
		return d.Subject
	}
	return "a statement of " + d.Principal.Name
}

// SettleConsumer words a settlement that a possible consumer, given by its id or name, does not use a place.
// The error is a Refusal or a *NameError.
func (g *Graph) SettleConsumer(ctx context.Context, consumer, name, namespace string, window Window) (*Settlement, error) {
	place, err := g.Place(name, namespace)
	if err != nil {
		return nil, err
	}
	// What has been settled before can be settled again, for longer.
	answer, err := g.impact(ctx, place, window, nil)
	if err != nil {
		return nil, err
	}
	var possible nameSample
	var fitting []*Consumer
	for _, c := range answer.Consumers {
		if e := c.Entity(); e.ID == consumer || lineage.SameName(e.Name, consumer) {
			fitting = append(fitting, c)
		} else if !c.Certain() {
			possible.add(e.Name)
		}
	}
	switch {
	case len(fitting) == 0 && possible.any():
		return nil, Refuse("%q is not a consumer of %s, whose possible ones are %s", consumer, place.FullName(), &possible)
	case len(fitting) == 0:
		return nil, Refuse("%q is not a consumer of %s, which has no possible ones", consumer, place.FullName())
	case len(fitting) > 1:
		return nil, Refuse("several consumers are named %q: give an id, such as %s", consumer, fitting[0].Entity().ID)
	case fitting[0].Certain():
		return nil, Refuse("the evidence shows for certain that %s uses %s, and nobody's word outweighs that", fitting[0].Entity().Name, place.FullName())
	}
	return &Settlement{Consumer: fitting[0].Entity().ID, About: fitting[0].Entity().Name, Unused: place.Ref(name)}, nil
}

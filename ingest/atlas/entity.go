package atlas

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/internal/lineage/secrets"
	"github.com/downwind-data/downwind/internal/lists"
)

// Answer is what any of the API's calls gives, or one entity by itself.
type Answer struct {
	entity
	Entity           *entity
	Entities         []*entity
	ReferredEntities map[string]*entity
	// GUIDEntityMap and Relations are a lineage graph.
	GUIDEntityMap map[string]*entity
	Relations     []struct {
		FromEntityID, ToEntityID string
	}
}

// entity is also a reference to one, which has only its id or its unique attributes.
type entity struct {
	GUID, TypeName, DisplayText              string
	Status, EntityStatus, RelationshipStatus string
	Attributes, RelationshipAttributes       map[string]jsontext.Value
	UniqueAttributes                         map[string]jsontext.Value
	QualifiedName                            string

	line int
	// from and to are its neighbours in a lineage graph.
	from, to []*entity
}

func (e *entity) text(key string) string {
	return jsonstream.String(e.Attributes[key])
}

// qualifiedName leaves out credentials, which nothing could find once the name has been cut into parts.
func (e *entity) qualifiedName() string {
	return secrets.Strip(cmp.Or(e.text("qualifiedName"), jsonstream.String(e.UniqueAttributes["qualifiedName"]), e.QualifiedName))
}

func (e *entity) isDeleted() bool {
	return e.Status == "DELETED" || e.EntityStatus == "DELETED" || e.RelationshipStatus == "DELETED"
}

var processType = regexp.MustCompile(`(?i)process|activity|operation|lineage|pipeline|notebook|procedure|job$|task$`)

// isProcess needs the type only for the headers of a lineage graph, which have no inputs or outputs.
func (e *entity) isProcess() bool {
	return e.references("inputs") != nil || e.references("outputs") != nil || processType.MatchString(e.TypeName)
}

func (e *entity) isColumn() bool {
	return (strings.HasSuffix(e.TypeName, "column") || strings.HasSuffix(e.TypeName, "_field")) && !e.isProcess()
}

// references gives the entities that an attribute names, whether that is one or a list, and is a relationship or not.
func (e *entity) references(key string) (found []*entity) {
	for _, value := range []jsontext.Value{e.RelationshipAttributes[key], e.Attributes[key]} {
		if value.Kind() == '{' {
			value = slices.Concat([]byte("["), value, []byte("]"))
		}
		var listed []*entity
		// An attribute of that name need not be a reference.
		if jsonstream.Unmarshal(value, &listed) == nil && len(listed) > 0 {
			return lists.Filter(listed, func(ref *entity) bool { return ref != nil && !ref.isDeleted() })
		}
	}
	return nil
}

// Entities gathers them from any number of answers.
type Entities struct {
	byGUID, byName map[string]*entity
}

// Add reports whether an answer had any entity.
func (all *Entities) Add(a *Answer, line int) (found bool) {
	listed := slices.Concat([]*entity{&a.entity, a.Entity}, a.Entities)
	for _, byGUID := range []map[string]*entity{a.ReferredEntities, a.GUIDEntityMap} {
		for _, guid := range slices.Sorted(maps.Keys(byGUID)) {
			if e := byGUID[guid]; e != nil {
				e.GUID, listed = cmp.Or(e.GUID, guid), append(listed, e)
			}
		}
	}
	for _, e := range listed {
		if e != nil && e.TypeName != "" {
			e.line, found = line, true
			all.put(e)
		}
	}
	for _, r := range a.Relations {
		from, to := cmp.Or(all.byGUID[r.FromEntityID], &entity{GUID: r.FromEntityID}), cmp.Or(all.byGUID[r.ToEntityID], &entity{GUID: r.ToEntityID})
		from.to, to.from = append(from.to, to), append(to.from, from)
	}
	return found || a.Entities != nil || a.GUIDEntityMap != nil
}

// put merges an entity with what is known of it. A header says less than the whole, and takes nothing away.
func (all *Entities) put(e *entity) {
	key := e.TypeName + " " + cmp.Or(e.qualifiedName(), e.GUID)
	known := all.byName[key]
	if known == nil || known.isDeleted() && known.GUID != e.GUID {
		known, all.byName = e, lists.Put(all.byName, key, e)
	} else if !e.isDeleted() || known.GUID == e.GUID {
		known.Status = cmp.Or(e.Status, known.Status)
		for name, value := range e.Attributes {
			known.Attributes = lists.Put(known.Attributes, name, value)
		}
		for name, value := range e.RelationshipAttributes {
			known.RelationshipAttributes = lists.Put(known.RelationshipAttributes, name, value)
		}
	}
	if e.GUID != "" {
		all.byGUID = lists.Put(all.byGUID, e.GUID, known)
	}
}

// resolve gives the entity that a reference names, or else the reference.
func (all *Entities) resolve(ref *entity) *entity {
	return cmp.Or(all.byName[ref.TypeName+" "+ref.qualifiedName()], all.byGUID[ref.GUID], ref)
}

// inputs gives a process's own, or for a dataset, those that are tied to it with no process.
func (all *Entities) inputs(e *entity) []*entity {
	direct := lists.Filter(e.from, func(from *entity) bool { return !from.isProcess() })
	return all.live(slices.Concat(e.references("inputs"), e.references("sources"), direct))
}

func (all *Entities) outputs(e *entity) []*entity {
	return all.live(slices.Concat(e.references("outputs"), e.to))
}

func (all *Entities) live(references []*entity) []*entity {
	return lists.Filter(lists.AddNew(nil, lists.Map(references, all.resolve)...), func(e *entity) bool { return !e.isDeleted() })
}

// Missing lists the ids that lineage names, and that no answer has defined.
func (all *Entities) Missing() (guids []string) {
	for _, e := range all.byName {
		for _, other := range slices.Concat(all.inputs(e), all.outputs(e)) {
			if other.GUID != "" && all.byGUID[other.GUID] == nil {
				guids = append(guids, other.GUID)
			}
		}
	}
	return lists.Distinct(guids)
}

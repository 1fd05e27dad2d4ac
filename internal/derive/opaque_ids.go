package derive

import (
	"context"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/store"
	"github.com/downwind-data/downwind/internal/workload"
)

// opaqueIDs gives what tools' exports say is behind each opaque id. The roll-up applies it, since such
// an id may be new in every execution.
type opaqueIDs struct {
	revision int64
	senders  map[string]opaqueSender
}

// opaqueSender has a zero whole or part where exports disagree.
type opaqueSender struct{ whole, part lineage.ToolObject }

// opaqueID is empty if a tool's own id is.
func opaqueID(tool, id string) string {
	if id == "" {
		return ""
	}
	return tool + "\x00" + strings.ToLower(id)
}

// catchUp learns from the exports up to a revision, and gives the ids in those that came after another.
func (o *opaqueIDs) catchUp(ctx context.Context, st *store.Store, after, upTo int64) ([]string, error) {
	if o.revision < after {
		if _, err := o.catchUp(ctx, st, o.revision, after); err != nil {
			return nil, err
		}
	}
	documents, err := st.ContentsFrom(ctx, lineage.NamingSource, after, upTo)
	if err != nil {
		return nil, err
	}
	contents := map[uint64]*lineage.Content{}
	if err := decodeInto(contents, documents, func(*lineage.Content, store.Document) {}); err != nil {
		return nil, err
	}
	var ids []string
	for _, content := range contents {
		if content.Naming != nil {
			ids = append(ids, o.learn(content.Naming)...)
		}
	}
	o.revision = upTo
	return ids, nil
}

func (o *opaqueIDs) learn(n *lineage.Naming) []string {
	ids := lists.Map(n.Opaque, func(id string) string { return opaqueID(n.Tool, id) })
	for _, id := range ids {
		sender := opaqueSender{n.ToolObject, n.Part}
		if known, ok := o.senders[id]; ok {
			if known.whole != sender.whole {
				sender.whole = lineage.ToolObject{}
			}
			if known.part != sender.part {
				sender.part = lineage.ToolObject{}
			}
		}
		if id != "" {
			o.senders = lists.Put(o.senders, id, sender)
		}
	}
	return ids
}

func (o *opaqueIDs) resolve(s workload.Signature, id string) workload.Signature {
	sender := o.senders[id]
	for _, object := range []lineage.ToolObject{sender.whole, sender.part} {
		if object.ID != "" {
			s.Via = workload.ViaExport
			return s.Resolved(object.Kind, object.ID, "", "", "")
		}
	}
	return s
}

package derive

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/derive/session"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/store"
	"github.com/downwind-data/downwind/internal/workload"
)

// rollupVersion is raised whenever sessions would be followed differently.
const rollupVersion = 7

const keptEffects = 1 << 13

// rollupRules is the store.RollupRules: the parts of a roll-up that need the configuration or an analyzer.
type rollupRules struct {
	estate *tables.Estate
	tools  *workload.Tools
	opaque opaqueIDs
	// effects keeps what recent shapes do to a session.
	effects map[uint64]*session.Effects
}

func (r *rollupRules) Version() string {
	return fmt.Sprint(rollupVersion, sql.Version, r.tools.Fingerprint(), r.estate.Aliases)
}

func (r *rollupRules) Warehouse(namespace string) string { return r.estate.Namespace(namespace) }

func (r *rollupRules) ReadExports(ctx context.Context, st *store.Store, after, upTo int64) ([]string, error) {
	return r.opaque.catchUp(ctx, st, after, upTo)
}

func (r *rollupRules) Signature(client, tag, comment string) (text, opaque string) {
	signature := r.tools.Identify(client, tag, comment)
	if signature.ID == "" {
		opaque = opaqueID(r.tools.Opaque(tag, comment))
		signature = r.opaque.resolve(signature, opaque)
	}
	return encode(signature), opaque
}

func (r *rollupRules) Symbols(shape lineage.Shape) (opens, touches []string) {
	return session.Symbols(shape)
}

func (r *rollupRules) MakesGeneratedName(shape lineage.Shape) bool {
	return len(r.effectsOf(shape).GeneratedNames()) > 0
}

func (r *rollupRules) FollowSession(warehouse, from string, steps []lineage.SessionStep) []lineage.FollowedStep {
	return session.Follow(r.estate.Platform(warehouse), from, steps, r.effectsOf)
}

func (r *rollupRules) effectsOf(shape lineage.Shape) *session.Effects {
	if r.effects[shape.ID] == nil {
		if len(r.effects) >= keptEffects {
			clear(r.effects)
		}
		r.effects = lists.Put(r.effects, shape.ID, session.EffectsOf(shape))
	}
	return r.effects[shape.ID]
}

// encode gives plain data as JSON, which cannot fail.
func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

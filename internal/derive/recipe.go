package derive

import (
	"fmt"

	"github.com/goccy/go-json"

	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/workload"
)

// recipeVersion is raised whenever sessions would be followed differently.
const recipeVersion = 3

// recipe is the store.Recipe: the parts of a roll-up that need the configuration or an analyzer.
type recipe struct {
	settings *settings
	tools    *workload.Tools
	opaque   opaqueIDs
	// effects keeps what each shape does to a session.
	effects map[uint64]*shapeEffects
}

func newRecipe(s *settings, tools *workload.Tools) *recipe {
	return &recipe{settings: s, tools: tools, effects: map[uint64]*shapeEffects{}}
}

func (r *recipe) Version() string {
	return fmt.Sprint(recipeVersion, sql.Version, r.tools.Fingerprint(), r.settings.aliases, r.opaque.digest)
}

func (r *recipe) Warehouse(namespace string) string { return r.settings.namespace(namespace) }

func (r *recipe) Signature(client, tag, comment string) string {
	signature := r.tools.Identify(client, tag, comment)
	if signature.ID == "" && len(r.opaque.senders) > 0 {
		tool, id := r.tools.Opaque(tag, comment)
		signature = r.opaque.resolve(signature, tool, id)
	}
	return encode(signature)
}

// encode gives plain data as JSON, which cannot fail.
func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

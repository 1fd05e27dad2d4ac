package pull

import (
	"context"
	"crypto/rsa"
	"errors"
	"time"

	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/source"
)

// accessLatency is how long after a statement ends its access row may appear.
const accessLatency = 3 * time.Hour

// New checks the settings, and does not connect.
func New(settings Settings, options source.Options) (source.Live, error) {
	var key *rsa.PrivateKey
	live, err := puller.New(puller.Warehouse{
		Kind: "snowflake", KeptDays: 365, Latency: 45 * time.Minute, Arrival: accessLatency, CatalogLatency: 90 * time.Minute,
		// The default statement timeout is two days, and the highest a week.
		Settling: 2*puller.Day + accessLatency, LongestRun: 7 * puller.Day,
		Secrets: settings.secrets(),
		Connect: func(ctx context.Context, _ time.Time) (*puller.Session, error) { return connect(ctx, settings, key) },
	}, settings.Settings, options)
	if err = errors.Join(settings.validate(), err); err == nil && settings.PrivateKey != "" {
		key, err = settings.privateKey()
	}
	return live, err
}

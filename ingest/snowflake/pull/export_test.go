package pull

import (
	"time"

	"github.com/downwind-data/downwind/ingest/source"
)

// SetClock replaces a source's clock.
func SetClock(l source.Live, now func() time.Time) { l.(*live).now = now }

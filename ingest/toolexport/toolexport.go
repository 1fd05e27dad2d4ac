// Package toolexport reads the exports in which BI tools name their opaque ids.
package toolexport

import "github.com/downwind-data/downwind/ingest/source"

// Formats lists the kinds of file that the package reads.
func Formats() []source.Format { return nil }

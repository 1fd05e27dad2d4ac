// Package odcs reads Open Data Contract Standard files.
package odcs

import "github.com/downwind-data/downwind/ingest/source"

// Formats lists the kinds of file that the package reads.
func Formats() []source.Format { return nil }

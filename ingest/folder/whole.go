package folder

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/openlineage"
	"github.com/downwind-data/downwind/ingest/rest"
	"github.com/downwind-data/downwind/ingest/source"
)

// quiet is how long a file that is read whole must have stayed as it is. Half of one can look sound, and say less.
const quiet = 2 * time.Second

func (f *folder) read(ctx context.Context, file *os.File, listed listedFile, before progress, settled bool, sink source.LiveSink) (progress, error) {
	if f.holdsEvents(file, listed) {
		return f.readEvents(ctx, file, listed, before, settled, sink)
	}
	at := progress{Changed: listed.changed, Size: listed.size, Unfinished: true}
	if err := rest.Wait(ctx, min(quiet, listed.changed.Add(quiet).Sub(f.now()))); err != nil {
		return at, err
	}
	if changed, size, _ := stat(file.Name()); !changed.Equal(listed.changed) || size != listed.size {
		return at, nil
	}
	sound, err := sink.ReadFile(ctx, source.WholeFile{
		Path: file.Name(), Namespace: f.options.Namespace, Kind: f.settings.Kind, Database: f.settings.Database, Encoding: string(f.settings.Encoding),
		Unsettled: !settled,
	})
	at.Unfinished = !sound && !settled
	return at, err
}

func (f *folder) holdsEvents(file *os.File, listed listedFile) bool {
	if f.settings.Kind != "" {
		return f.settings.Kind == openlineage.Kind
	}
	decoded, closer, err := decode.Open(file.Name(), io.NewSectionReader(file, 0, listed.size), f.settings.Encoding)
	if err != nil {
		return false
	}
	defer closer.Close()
	return openlineage.Detect(decoded.Head, f.options)
}

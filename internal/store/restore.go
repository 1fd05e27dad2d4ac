package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// ErrExists means that a restore would replace a store, and was not told to.
var ErrExists = errors.New("there is a store there already")

// Restore makes the store in dir from a backup. Whatever stops it, dir has either what it had or all of the backup.
func Restore(ctx context.Context, dir string, backup io.Reader, replace bool) (Manifest, error) {
	manifest, err := readManifest(backup)
	if err != nil {
		return manifest, err
	}
	if manifest.StoreFormat > Format() {
		return manifest, newerFormat(manifest.StoreFormat, Format())
	}
	f, err := lockFolder(ctx, dir, 0)
	if err != nil {
		return manifest, err
	}
	return manifest, errors.Join(f.restore(ctx, manifest, backup, replace), f.release())
}

func (f *folder) restore(ctx context.Context, manifest Manifest, backup io.Reader, replace bool) error {
	if Exists(f.dir) && !replace {
		return ErrExists
	}
	draft, discard, err := f.draft()
	if err != nil {
		return err
	}
	defer discard()
	if err := writeNew(draft, func(w io.Writer) error { return manifest.unpack(w, backup) }); err != nil {
		return err
	}
	st, tables, err := inspect(ctx, draft)
	if err != nil {
		return err
	}
	if st.format != manifest.StoreFormat || st.revision != manifest.Revision || tables.rows() != manifest.Rows {
		return errors.New("it is damaged: its manifest does not describe its database")
	}
	if err := editDraft(ctx, draft, func(t tx) error { return t.setMeta("identity", rand.Text()) }); err != nil {
		return err
	}
	// Several files must change at once. This rename decides, and whoever next holds the folder can do the rest.
	if err := install(draft, f.path(restoredFile)); err != nil {
		return err
	}
	return f.finishRestore()
}

func (f *folder) finishRestore() error {
	if !f.has(restoredFile) {
		return nil
	}
	for _, pattern := range companionFiles {
		names, err := fs.Glob(os.DirFS(f.dir), pattern)
		for _, name := range names {
			err = errors.Join(err, os.RemoveAll(f.path(name)))
		}
		if err != nil {
			return fmt.Errorf("remove the files of the store that was replaced: %w", err)
		}
	}
	if err := syncPath(f.dir); err != nil {
		return err
	}
	return install(f.path(restoredFile), f.path(databaseFile))
}

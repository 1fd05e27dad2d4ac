package server

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const addressFile = "address"

// Announce writes a server's URL into its store's folder, and gives the function that removes it.
// The file stays locked meanwhile, which tells it from one that a killed server left behind.
func Announce(dir, url string) (withdraw func() error, err error) {
	path := filepath.Join(dir, addressFile)
	draft := path + ".new"
	lock := flock.New(draft, flock.SetPermissions(0o600))
	err = errors.Join(lock.Lock(), os.WriteFile(draft, []byte(url+"\n"), 0o600))
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("write the server's address: %w", err), lock.Unlock())
	}
	return func() error { return errors.Join(os.Remove(path), lock.Unlock()) }, nil
}

// Announced gives the URL of the server that holds the store in dir, if one does.
func Announced(dir string) (url string, ok bool) {
	path := filepath.Join(dir, addressFile)
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if free, err := lock.TryRLock(); free || err != nil {
		return "", false
	}
	content, err := os.ReadFile(path)
	return strings.TrimSpace(string(content)), err == nil
}

package server

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/v1"
	"github.com/gofrs/flock"
)

const (
	addressFile = "address"
	passFile    = "address.pass"
)

// Pass lets in the commands that can read the store's folder, as they could read the store itself.
// It is made anew at each start.
type Pass struct {
	Token string `json:"token"`
	// Certificate is the one to expect of a server with TLS.
	Certificate string `json:"certificate,omitempty"`
}

// Announce writes a server's URL and pass into its store's folder, and gives the function that removes it.
// The file stays locked meanwhile, which tells it from one that a killed server left behind.
func Announce(dir, url string, pass Pass) (withdraw func() error, err error) {
	path := filepath.Join(dir, addressFile)
	draft := path + ".new"
	lock := flock.New(draft, flock.SetPermissions(0o600))
	err = errors.Join(lock.Lock(), writePass(dir, pass), os.WriteFile(draft, []byte(url+"\n"), 0o600))
	if err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("write the server's address: %w", err), lock.Unlock())
	}
	return func() error {
		return errors.Join(os.Remove(path), os.Remove(filepath.Join(dir, passFile)), lock.Unlock())
	}, nil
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

// writePass makes a new file, since one that was left behind keeps its mode.
func writePass(dir string, pass Pass) error {
	path := filepath.Join(dir, passFile)
	content, err := json.Marshal(pass)
	if err != nil {
		return err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

// ReadPass gives the pass of the server that Announced found. If that has just stopped, the error is fs.ErrNotExist.
func ReadPass(dir string) (pass Pass, err error) {
	content, err := os.ReadFile(filepath.Join(dir, passFile))
	if err == nil {
		err = json.Unmarshal(content, &pass)
	}
	if err != nil {
		return pass, fmt.Errorf("read the server's pass: %w", err)
	}
	return pass, nil
}

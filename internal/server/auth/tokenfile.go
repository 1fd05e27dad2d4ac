package auth

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/v1"
	"github.com/gofrs/flock"
)

// TokenFile holds the tokens of one store. It is apart from the database, so that a command can change
// it while a server runs, and a server sees the change at the next request.
type TokenFile struct {
	path string

	mutex sync.Mutex
	// tokens were read from the version of the file that seen describes.
	seen   fs.FileInfo
	tokens []Token
}

type tokenList struct {
	Tokens []Token `json:"tokens"`
}

// TokensOf gives the file of the store in dir, which need not exist.
func TokensOf(dir string) *TokenFile { return &TokenFile{path: filepath.Join(dir, "tokens.json")} }

// Exists is false only when the file is certainly not there.
func (f *TokenFile) Exists() bool {
	_, err := os.Lstat(f.path)
	return !errors.Is(err, fs.ErrNotExist)
}

// List gives the tokens as they are now. The caller must not change the result.
func (f *TokenFile) List() ([]Token, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	now, err := os.Stat(f.path)
	if err == nil && f.seen != nil && os.SameFile(now, f.seen) && now.ModTime().Equal(f.seen.ModTime()) && now.Size() == f.seen.Size() {
		return f.tokens, nil
	}
	tokens, err := f.read()
	if err == nil {
		f.seen, f.tokens = now, tokens
	}
	return tokens, err
}

func (f *TokenFile) read() ([]Token, error) {
	content, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the tokens: %w", err)
	}
	var list tokenList
	if err := json.Unmarshal(content, &list); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", f.path, err)
	}
	for i, token := range list.Tokens {
		if err := token.Check(); err != nil {
			return nil, fmt.Errorf("%s is damaged: token %d: %w", f.path, i+1, err)
		}
	}
	return list.Tokens, nil
}

// Add keeps a token, making the store's folder if need be.
func (f *TokenFile) Add(token Token) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	return f.change(func(tokens []Token) ([]Token, error) {
		if slices.ContainsFunc(tokens, func(t Token) bool { return t.Name == token.Name }) {
			return nil, fmt.Errorf("there is a token named %q already: revoke it, or choose another name", token.Name)
		}
		return append(tokens, token), nil
	})
}

// Revoke removes a token. The file stays after the last one, so that revoking never opens a server to all.
func (f *TokenFile) Revoke(name string) error {
	unknown := fmt.Errorf("%s has no token named %q: see `downwind token list`", filepath.Dir(f.path), name)
	if !f.Exists() {
		return unknown
	}
	return f.change(func(tokens []Token) ([]Token, error) {
		i := slices.IndexFunc(tokens, func(t Token) bool { return t.Name == name })
		if i < 0 {
			return nil, unknown
		}
		return slices.Delete(tokens, i, i+1), nil
	})
}

// change replaces the file whole, so that neither a reader nor a crash finds half of it.
func (f *TokenFile) change(edit func([]Token) ([]Token, error)) error {
	lock := flock.New(f.path+".lock", flock.SetPermissions(0o600))
	defer lock.Close()
	if err := errors.Join(lock.Lock(), giveToFolderOwner(lock.Path())); err != nil {
		return fmt.Errorf("lock the tokens: %w", err)
	}
	tokens, err := f.read()
	if err != nil {
		return err
	}
	if tokens, err = edit(tokens); err != nil {
		return err
	}
	content, err := json.MarshalIndent(tokenList{tokens}, "", "  ")
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(f.path), "tokens-*.new")
	if err != nil {
		return fmt.Errorf("write the tokens: %w", err)
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(append(content, '\n'))
	if err = errors.Join(err, draft.Sync(), draft.Close(), giveToFolderOwner(draft.Name())); err != nil {
		return fmt.Errorf("write the tokens: %w", err)
	}
	if err := os.Rename(draft.Name(), f.path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(f.path))
}

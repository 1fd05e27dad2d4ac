package pgtest

import (
	"errors"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// MissingError names something that the machine lacks to run PostgreSQL.
type MissingError string

func (e MissingError) Error() string { return "needs " + string(e) }

func need(t testing.TB, err error) {
	t.Helper()
	if missing, ok := errors.AsType[MissingError](err); ok {
		testenv.Missing(t, string(missing))
	}
	testenv.Check(t, err)
}

// binaries finds the folder of the server's programs. Debian keeps them off the PATH.
func binaries() (string, error) {
	var folders []string
	if folder, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		folders = append(folders, strings.TrimSpace(string(folder)))
	}
	if initdb, err := exec.LookPath("initdb"); err == nil {
		folders = append(folders, filepath.Dir(initdb))
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	slices.Reverse(debian)
	for _, folder := range append(folders, debian...) {
		if _, err := os.Stat(filepath.Join(folder, "postgres")); err == nil {
			return folder, nil
		}
	}
	return "", MissingError("PostgreSQL (Debian's postgresql package)")
}

func HasExtension(t testing.TB, name string) bool {
	t.Helper()
	bin, err := binaries()
	need(t, err)
	share, err := exec.Command(filepath.Join(bin, "pg_config"), "--sharedir").Output()
	if err != nil {
		return false
	}
	_, err = os.Stat(filepath.Join(strings.TrimSpace(string(share)), "extension", name+".control"))
	return err == nil
}

// unprivileged gives the account to run the server under, since it refuses root. Nil is the current one.
func unprivileged() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		return nil, MissingError("a postgres user, to run PostgreSQL from root")
	}
	uid, _ := strconv.ParseUint(account.Uid, 10, 32)
	gid, _ := strconv.ParseUint(account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
}

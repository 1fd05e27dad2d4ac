package pgtest

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/downwind-data/downwind/internal/testenv"
)

// binaries finds the folder of the server's programs. Debian keeps them off the PATH.
func binaries(t testing.TB) string {
	t.Helper()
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
			return folder
		}
	}
	testenv.Missing(t, "PostgreSQL (Debian's postgresql package)")
	return ""
}

// HasExtension reports whether an extension, such as pgaudit, is installed.
func HasExtension(t testing.TB, name string) bool {
	t.Helper()
	share, err := exec.Command(filepath.Join(binaries(t), "pg_config"), "--sharedir").Output()
	if err != nil {
		return false
	}
	_, err = os.Stat(filepath.Join(strings.TrimSpace(string(share)), "extension", name+".control"))
	return err == nil
}

// unprivileged gives the account to run the server under, since it refuses root. Nil is the current one.
func unprivileged(t testing.TB) *syscall.Credential {
	t.Helper()
	if os.Geteuid() != 0 {
		return nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		testenv.Missing(t, "a postgres user, to run PostgreSQL from root")
	}
	uid, _ := strconv.ParseUint(account.Uid, 10, 32)
	gid, _ := strconv.ParseUint(account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

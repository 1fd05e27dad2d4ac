//go:build unix

package folder

import (
	"time"

	"golang.org/x/sys/unix"
)

// stat gives the time of a file's last change of any kind. Unlike the time of modification,
// it is new for a file that was just moved or copied in.
func stat(path string) (changed time.Time, size int64, regular bool) {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return time.Time{}, 0, false
	}
	return time.Unix(info.Ctim.Unix()), info.Size, info.Mode&unix.S_IFMT == unix.S_IFREG
}

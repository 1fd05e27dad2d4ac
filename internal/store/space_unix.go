//go:build linux || darwin

package store

import "golang.org/x/sys/unix"

func freeSpace(dir string) (bytes int64, known bool) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return int64(stat.Bavail * uint64(stat.Bsize)), err == nil && stat.Blocks > 0
}

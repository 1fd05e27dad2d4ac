//go:build !unix

package folder

import (
	"os"
	"time"
)

func stat(path string) (changed time.Time, size int64, regular bool) {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}, 0, false
	}
	return info.ModTime(), info.Size(), info.Mode().IsRegular()
}

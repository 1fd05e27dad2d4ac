package server

import "net/http"

// BackupPath streams a backup of the store.
const BackupPath = "/api/v1/backup"

// BackupType is the content type of a backup.
const BackupType = "application/zstd"

func (rt *routes) backup(w http.ResponseWriter, r *http.Request) {
	out := &download{response: w}
	err := rt.backend.Backup(r.Context(), out)
	if err == nil {
		rt.log.Info("sent a backup", "bytes", out.sent)
		return
	}
	rt.log.Error("backup failed", "error", err)
	if out.sent > 0 {
		// The status has gone, so only a broken connection can say that this is not all.
		panic(http.ErrAbortHandler)
	}
	fail(w, http.StatusInternalServerError, "%v", err)
}

// download starts a success only at its first byte.
type download struct {
	response http.ResponseWriter
	sent     int
}

func (d *download) Write(p []byte) (int, error) {
	if d.sent == 0 {
		d.response.Header().Set("Content-Type", BackupType)
	}
	d.sent += len(p)
	return d.response.Write(p)
}

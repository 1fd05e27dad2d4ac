package client

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/downwind-data/downwind/internal/server"
)

// Backup implements Conn.
func (r *Remote) Backup(ctx context.Context, w io.Writer) error {
	response, err := r.send(ctx, server.BackupPath, jsonType, strings.NewReader("{}"))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(w, response.Body); err != nil {
		return fmt.Errorf("receive the backup from %s: %w", r, err)
	}
	return nil
}

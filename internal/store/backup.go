package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json/v1"
	"github.com/klauspost/compress/zstd"
)

// A backup is a zstd stream: a skippable frame that holds a Manifest as JSON, and then a database of the evidence.
const (
	manifestMagic = 0x184D2A5D
	maxManifest   = 1 << 20
	maxWindow     = 128 << 20
)

var errNotBackup = errors.New("it is not a Downwind backup")

type Manifest struct {
	StoreFormat int       `json:"storeFormat"`
	Revision    int64     `json:"revision"`
	MadeAt      time.Time `json:"madeAt"`
	Rows        int64     `json:"rows"`
	// DatabaseBytes and SHA256 are of the database, uncompressed.
	DatabaseBytes int64  `json:"databaseBytes"`
	SHA256        string `json:"sha256"`
}

// Backup writes the evidence as of one moment, while others go on using the store.
// It writes nothing until it has made its copy and checked it.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	draft, discard, err := s.folder.draft()
	if err != nil {
		return err
	}
	defer discard()
	madeAt := time.Now().UTC().Truncate(time.Second)
	st, tables, err := s.copyTo(ctx, draft, false)
	if err != nil {
		return fmt.Errorf("copy the store: %w", err)
	}
	manifest := Manifest{StoreFormat: st.format, Revision: st.revision, MadeAt: madeAt, Rows: tables.rows()}
	database, err := os.Open(draft)
	if err != nil {
		return err
	}
	defer database.Close()
	return writeBackup(w, manifest, database)
}

func (c tableSums) rows() (total int64) {
	for _, table := range c {
		total += table.rows
	}
	return total
}

func writeBackup(w io.Writer, manifest Manifest, database io.ReadSeeker) (err error) {
	sum := sha256.New()
	manifest.DatabaseBytes, err = io.Copy(sum, database)
	if err != nil {
		return err
	}
	manifest.SHA256 = hex.EncodeToString(sum.Sum(nil))
	body, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	if _, err := database.Seek(0, io.SeekStart); err != nil {
		return err
	}
	header := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, manifestMagic), uint32(len(body)))
	if _, err := w.Write(append(header, body...)); err != nil {
		return err
	}
	compressor, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	if _, err := io.Copy(compressor, database); err != nil {
		return err
	}
	return compressor.Close()
}

func readManifest(r io.Reader) (manifest Manifest, err error) {
	var header struct{ Magic, Size uint32 }
	if err := binary.Read(r, binary.LittleEndian, &header); err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return manifest, err
	}
	if header.Magic != manifestMagic || header.Size > maxManifest {
		return manifest, errNotBackup
	}
	body := make([]byte, header.Size)
	if _, err := io.ReadFull(r, body); err != nil || json.Unmarshal(body, &manifest) != nil || manifest.SHA256 == "" {
		return manifest, errNotBackup
	}
	return manifest, nil
}

// unpack writes the database that follows a manifest, and checks it against that.
func (m Manifest) unpack(w io.Writer, r io.Reader) error {
	decompressor, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	defer decompressor.Close()
	sum := sha256.New()
	// The one byte more reads on to the stream's end.
	size, err := io.Copy(io.MultiWriter(w, sum), io.LimitReader(decompressor, m.DatabaseBytes+1))
	if _, ofFile := errors.AsType[*fs.PathError](err); ofFile || errors.Is(err, context.Canceled) {
		return err
	} else if err != nil {
		return fmt.Errorf("it is damaged or cut short: %w", err)
	} else if size != m.DatabaseBytes || hex.EncodeToString(sum.Sum(nil)) != m.SHA256 {
		return errors.New("it is damaged or cut short: its checksum does not match")
	}
	return nil
}

// CheckBackup reads a backup to its end, and compares it with its checksum.
func CheckBackup(r io.Reader) (Manifest, error) {
	manifest, err := readManifest(r)
	if err != nil {
		return manifest, err
	}
	return manifest, manifest.unpack(io.Discard, r)
}

// SaveBackup puts what write gives in a file, which has its name only once it is whole, checked and on disk.
// It replaces only an earlier backup, and only if asked to. Otherwise the error is fs.ErrExist.
func SaveBackup(path string, replace bool, write func(io.Writer) error) (Manifest, error) {
	if err := checkReplaceable(path, replace); err != nil {
		return Manifest{}, err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.partial")
	if err != nil {
		return Manifest{}, err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if err := write(draft); err != nil {
		return Manifest{}, err
	}
	if _, err := draft.Seek(0, io.SeekStart); err != nil {
		return Manifest{}, err
	}
	manifest, err := CheckBackup(draft)
	if err != nil {
		return manifest, fmt.Errorf("check the backup: %w", err)
	}
	// A backup takes long enough for another to have been given the name.
	if err := checkReplaceable(path, replace); err != nil {
		return manifest, err
	}
	return manifest, install(draft.Name(), path)
}

func checkReplaceable(path string, replace bool) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file: name the file to write", path)
	case !replace:
		return fmt.Errorf("%s: %w", path, fs.ErrExist)
	}
	old, err := os.Open(path)
	if err != nil {
		return err
	}
	defer old.Close()
	if _, err := readManifest(old); err != nil {
		return fmt.Errorf("%s is left as it is: %w", path, err)
	}
	return nil
}

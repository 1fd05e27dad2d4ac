package table

import (
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"
)

// placeMemory is how many different rows Places remembers, at the least.
const placeMemory = 1 << 19

// Digest makes an id from what a record says. It is the same however the file was saved.
func Digest(at time.Time, fields ...string) string {
	sum := digest(at, fields).Bytes()
	return hex.EncodeToString(sum[:])
}

func digest(at time.Time, fields []string) xxh3.Uint128 {
	var buffer [256]byte
	key := binary.LittleEndian.AppendUint64(buffer[:0], uint64(at.UnixMicro()))
	for _, field := range fields {
		key = binary.LittleEndian.AppendUint64(key, xxh3.HashString(field))
	}
	return xxh3.Hash128(key)
}

// Places gives ids to the records of a log that has none. Equal records have the same time, and so
// lie close together. If they are further apart than its memory, they count as one run.
type Places struct{ recent, older map[xxh3.Uint128]int64 }

// Next gives a record's Digest, with the number of its Occurrence.
func (p *Places) Next(at time.Time, fields ...string) string {
	return Digest(at, fields...) + "-" + strconv.FormatInt(p.Occurrence(at, fields...), 10)
}

// Occurrence counts a record among those equal to it, from 1.
func (p *Places) Occurrence(at time.Time, fields ...string) int64 {
	if p.recent == nil || len(p.recent) >= placeMemory {
		p.recent, p.older = map[xxh3.Uint128]int64{}, p.recent
	}
	key := digest(at, fields)
	occurrence := max(p.recent[key], p.older[key]) + 1
	p.recent[key] = occurrence
	return occurrence
}

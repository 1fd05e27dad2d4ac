package table

import (
	"errors"

	"github.com/downwind-data/downwind/ingest/jsonstream"
)

var errNoObject = errors.New("the record is not a JSON object")

// jsonRows streams objects, whose keys are the headings.
type jsonRows struct {
	values *jsonstream.Reader
	// keys and slots are the last object's, which the next nearly always repeats.
	keys  []string
	slots []int
}

func (j *jsonRows) next(row *Row) error {
	value, err := j.values.Next()
	if err != nil {
		return err
	}
	row.reset(value.Line)
	row.fault = value.Err
	if value.Err == nil && value.Data[0] != '{' {
		row.fault = errNoObject
	}
	for i, member := range value.Members {
		if i == len(j.keys) {
			j.keys, j.slots = append(j.keys, ""), append(j.slots, noSlot)
		}
		if j.keys[i] != string(member.Key) {
			j.keys[i] = string(member.Key)
			j.slots[i] = row.headingSlot(j.keys[i])
		}
		row.put(j.slots[i], cell{data: member.Value, json: true})
	}
	return nil
}

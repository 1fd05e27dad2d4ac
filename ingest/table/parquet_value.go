package table

import (
	"bytes"
	"math/big"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/v1"
	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// parquetRecord puts a Parquet row together from the values of its leaf columns, by their levels.
type parquetRecord struct {
	// leaves holds the values of each leaf that are yet to be used.
	leaves [][]parquet.Value
	out    []byte
	// bytes sums the row's texts. A dictionary lets a small page repeat a long one any number of times.
	bytes int
}

func (r *parquetRecord) load(row parquet.Row) {
	r.out, r.bytes = r.out[:0], 0
	row.Range(func(leaf int, values []parquet.Value) bool {
		r.leaves[leaf] = values
		for _, value := range values {
			if value.Kind() == parquet.ByteArray || value.Kind() == parquet.FixedLenByteArray {
				r.bytes += len(value.ByteArray())
			}
		}
		return true
	})
}

func (r *parquetRecord) cell(column *parquet.Column) cell {
	if column.Leaf() && !column.Repeated() {
		return cell{data: scalar(column, r.leaves[column.Index()][0])}
	}
	start := len(r.out)
	r.value(column, false)
	return cell{data: r.out[start:], json: true}
}

// value writes a column as JSON. Wrapped is set on the repeated group inside a list or map.
func (r *parquetRecord) value(column *parquet.Column, wrapped bool) {
	leaf := column
	for !leaf.Leaf() {
		leaf = leaf.Columns()[0]
	}
	pending := &r.leaves[leaf.Index()]
	switch {
	case (*pending)[0].DefinitionLevel() < column.MaxDefinitionLevel():
		r.discard(column)
		if column.Repeated() {
			r.out = append(r.out, "[]"...)
		} else {
			r.out = append(r.out, "null"...)
		}
	case column.Repeated():
		for opening := byte('['); opening == '[' || (len(*pending) > 0 && (*pending)[0].RepetitionLevel() == column.MaxRepetitionLevel()); opening = ',' {
			r.out = append(r.out, opening)
			r.single(column, wrapped)
		}
		r.out = append(r.out, ']')
	default:
		r.single(column, false)
	}
}

func (r *parquetRecord) single(column *parquet.Column, wrapped bool) {
	fields := column.Columns()
	switch {
	case column.Leaf():
		r.writeString(string(scalar(column, r.leaves[column.Index()][0])))
		r.discard(column)
	case len(fields) == 1 && wrapped:
		r.value(fields[0], false)
	case len(fields) == 1 && fields[0].Repeated():
		r.value(fields[0], true)
	default:
		separator := byte('{')
		for _, field := range fields {
			r.out = append(r.out, separator)
			r.writeString(field.Name())
			r.out, separator = append(r.out, ':'), ','
			r.value(field, false)
		}
		r.out = append(r.out, '}')
	}
}

// discard takes one value from each leaf under a column.
func (r *parquetRecord) discard(column *parquet.Column) {
	if column.Leaf() {
		r.leaves[column.Index()] = r.leaves[column.Index()][1:]
	}
	for _, field := range column.Columns() {
		r.discard(field)
	}
}

func (r *parquetRecord) writeString(text string) {
	quoted, _ := json.Marshal(text) // Strings always encode.
	r.out = append(r.out, quoted...)
}

// scalar gives a value as the text that a CSV export would hold.
func scalar(column *parquet.Column, value parquet.Value) []byte {
	if value.IsNull() {
		return nil
	}
	const secondsInDay, julianDayOf1970 = 24 * 60 * 60, 2440588
	if logical := column.Type().LogicalType(); logical != nil {
		switch logical := logical.Value.(type) {
		case *format.TimestampType:
			return timestampText(logical, value.Int64())
		case *format.DateType:
			return time.Unix(int64(value.Int32())*secondsInDay, 0).UTC().AppendFormat(nil, time.DateOnly)
		case *format.DecimalType:
			return decimalText(value, int(logical.Scale))
		case *format.UUIDType:
			return []byte(uuid.UUID(value.ByteArray()).String())
		}
	}
	switch value.Kind() {
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return bytes.ToValidUTF8(value.ByteArray(), []byte("\ufffd"))
	case parquet.Int96:
		parts := value.Int96()
		at := time.Unix((int64(parts[2])-julianDayOf1970)*secondsInDay, int64(parts[1])<<32|int64(parts[0]))
		return at.UTC().AppendFormat(nil, time.RFC3339Nano)
	case parquet.Double:
		// Past this, a double has lost digits, and the exponent lets Row.ID see so.
		if value.Double() >= 1<<53 {
			return strconv.AppendFloat(nil, value.Double(), 'e', -1, 64)
		}
		return strconv.AppendFloat(nil, value.Double(), 'f', -1, 64)
	}
	return []byte(value.String())
}

func timestampText(logical *format.TimestampType, count int64) []byte {
	at := time.Unix(0, count)
	switch logical.Unit.Value.(type) {
	case *format.MilliSeconds:
		at = time.UnixMilli(count)
	case *format.MicroSeconds:
		at = time.UnixMicro(count)
	}
	if logical.IsAdjustedToUTC {
		return at.UTC().AppendFormat(nil, time.RFC3339Nano)
	}
	return at.UTC().AppendFormat(nil, "2006-01-02 15:04:05.999999999")
}

func decimalText(value parquet.Value, scale int) []byte {
	unscaled := new(big.Int)
	switch value.Kind() {
	case parquet.Int32:
		unscaled.SetInt64(int64(value.Int32()))
	case parquet.Int64:
		unscaled.SetInt64(value.Int64())
	default:
		twosComplement := value.ByteArray()
		unscaled.SetBytes(twosComplement)
		if len(twosComplement) > 0 && twosComplement[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(twosComplement))))
		}
	}
	const mostDigits = 76
	scale = min(scale, mostDigits)
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return []byte(new(big.Rat).SetFrac(unscaled, unit).FloatString(scale))
}

package change

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/platform"
)

type family uint8

const (
	otherFamily family = iota
	exactFamily
	floatFamily
	textFamily
	binaryFamily
	booleanFamily
	// The rest are times.
	dateFamily
	timeFamily
	timestampFamily
)

const unbounded = math.MaxInt32

// sqlType is a type by what it can hold.
type sqlType struct {
	family family
	// name tells apart types of no family.
	name string
	// size is a length, or the decimal digits before the point that always fit. Of a float, it is those that are exact.
	size float64
	// scale is the digits after the point.
	scale int
	zoned bool
}

var (
	typeArguments = regexp.MustCompile(`\(\s*(\w+)\s*(?:,\s*(-?\d+)\s*)?(?:char|byte)?\)`)
	integerBits   = map[string]float64{
		"tinyint": 8, "byteint": 8, "int1": 8, "byte": 8, "smallint": 16, "int2": 16, "short": 16, "smallserial": 16, "int": 32, "integer": 32,
		"int4": 32, "serial": 32, "bigint": 64, "int8": 64, "int64": 64, "long": 64, "bigserial": 64, "hugeint": 128,
	}
)

func parseType(text, dialect string) sqlType {
	rules := platform.For(dialect).Types
	text = strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(text, `"`, "")), " "))
	if strings.ContainsAny(text, "<[") || strings.HasPrefix(text, "struct") {
		return sqlType{name: strings.ReplaceAll(text, " ", "")}
	}
	size, scale := -1, 0
	if match := typeArguments.FindStringSubmatch(text); match != nil {
		var err error
		if size, err = strconv.Atoi(match[1]); err != nil {
			size = unbounded
		}
		scale, _ = strconv.Atoi(match[2])
	}
	sized := func(otherwise int) int {
		if size < 0 {
			return otherwise
		}
		return size
	}
	name := strings.TrimPrefix(strings.Join(strings.Fields(typeArguments.ReplaceAllString(text, " ")), " "), "pg_catalog.")
	if bits, ok := integerBits[name]; ok {
		bits = cmp.Or(float64(rules.IntegerBits), bits)
		return sqlType{family: exactFamily, size: cmp.Or(float64(rules.IntegerDigits), (bits-1)*math.Log10(2))}
	}
	switch name {
	case "decimal", "numeric", "number", "dec", "fixed", "bignumeric", "bigdecimal":
		switch {
		case size >= 0:
			return sqlType{family: exactFamily, size: float64(size - scale), scale: scale}
		case strings.HasPrefix(name, "big"):
			return sqlType{family: exactFamily, size: 38, scale: 38}
		case rules.DecimalDigits == 0:
			return sqlType{family: exactFamily, size: unbounded, scale: unbounded}
		}
		return sqlType{family: exactFamily, size: float64(rules.DecimalDigits), scale: int(rules.DecimalScale)}
	case "real", "float4", "float", "float8", "float64", "double", "double precision":
		single := name == "real" || name == "float4" || name == "float" && (sized(53) <= 24 || rules.SingleFloat)
		if single && !rules.OnlyDoubles {
			return sqlType{family: floatFamily, size: 7}
		}
		return sqlType{family: floatFamily, size: 15}
	case "text", "string", "varchar", "character varying", "nvarchar", "char varying", "bpchar", "char", "character", "nchar":
		length := sized(cmp.Or(int(rules.TextLength), unbounded))
		if rules.IgnoresLength {
			length = unbounded
		} else if name == "char" || name == "character" || name == "nchar" {
			length = sized(1)
		}
		return sqlType{family: textFamily, size: float64(length)}
	case "bytea", "bytes", "binary", "varbinary", "blob", "varbyte":
		return sqlType{family: binaryFamily, size: float64(sized(unbounded))}
	case "bool", "boolean":
		return sqlType{family: booleanFamily}
	case "date":
		return sqlType{family: dateFamily}
	}
	t := sqlType{scale: sized(6), zoned: strings.HasSuffix(name, " with time zone") || strings.HasSuffix(name, " with local time zone") ||
		strings.HasSuffix(name, "tz") && !strings.HasSuffix(name, "ntz") || name == "timestamp" && rules.ZonedTimestamp}
	if rules.Nanoseconds {
		t.scale = sized(9)
	}
	switch {
	case strings.HasPrefix(name, "timestamp"), name == "datetime":
		t.family = timestampFamily
	case name == "time", name == "timetz", strings.HasPrefix(name, "time with"):
		t.family = timeFamily
	default:
		return sqlType{name: strings.ReplaceAll(text, " ", "")}
	}
	return t
}

// EndsIntegerDivision reports whether a column that divided without a remainder stops doing so.
func EndsIntegerDivision(from, to, dialect string) bool {
	_, was := integerBits[strings.ToLower(from)]
	_, is := integerBits[strings.ToLower(to)]
	return was && !is && platform.For(dialect).Types.IntegerDivision
}

func IsNumber(text, dialect string) bool {
	t := parseType(text, dialect)
	return t.family == exactFamily || t.family == floatFamily
}

// NeedsUsing reports whether there is no cast by which to change one known type to another unasked. Anything becomes text.
func NeedsUsing(from, to, dialect string) bool {
	a, b := parseType(from, dialect), parseType(to, dialect)
	if b.family == otherFamily {
		return a.family == textFamily && strings.HasPrefix(b.name, "json")
	}
	alike := a.family == b.family || IsNumber(from, dialect) && IsNumber(to, dialect) || a.family >= dateFamily && b.family >= dateFamily
	return a.family != otherFamily && b.family != textFamily && !alike
}

// WideningOf says what else differs in a type that holds every old value. Another form prints in another way, as a date does
// that becomes a timestamp. Another number prints and compares alike, and is another type to a function.
func WideningOf(from, to, dialect string) (otherForm, otherNumber bool) {
	a, b := parseType(from, dialect), parseType(to, dialect)
	_, wasInteger := integerBits[strings.ToLower(from)]
	return a.family == dateFamily || a.family == floatFamily, a.family == exactFamily && (wasInteger || b.family == floatFamily)
}

// CompareTypes classifies a change of type by a dialect's rules, and says what may happen to the values.
// The code is empty when the two are one type.
func CompareTypes(from, to, dialect string) (code Code, risk string) {
	a, b := parseType(from, dialect), parseType(to, dialect)
	switch {
	case from == "" || to == "":
		return TypeIncompatible, "the old and new types are not both known, so values may convert badly"
	case a == b:
		return "", ""
	case a.family == exactFamily && b.family == floatFamily:
		if a.scale == 0 && a.size <= b.size {
			return TypeWidened, "division may stop discarding the remainder"
		}
		return TypeNarrowed, "exact values may round"
	case a.family == floatFamily && b.family == exactFamily:
		return TypeNarrowed, "values may round, and large ones overflow"
	case a.family == dateFamily && b.family == timestampFamily && !b.zoned:
		return TypeWidened, ""
	case a.family == dateFamily && b.family == timestampFamily:
		return TypeNarrowed, "a day becomes an instant, which falls on another day in some time zones"
	case a.family == timestampFamily && b.family == dateFamily:
		return TypeNarrowed, "the time of day is lost"
	case a.family != b.family || a.family == otherFamily:
		return TypeIncompatible, "comparisons, functions and casts may fail, sort differently or give null"
	case a.zoned != b.zoned:
		return TypeNarrowed, "times shift by the session's time zone"
	}
	var risks []string
	if b.scale < a.scale || b.size < a.size && a.family == floatFamily {
		risks = append(risks, "values may round")
	}
	if b.size < a.size && (a.family == textFamily || a.family == binaryFamily) {
		risks = append(risks, "long values may be cut or refused")
	} else if b.size < a.size {
		risks = append(risks, "large values may overflow, or become null under a safe cast")
	}
	if risks == nil {
		return TypeWidened, ""
	}
	return TypeNarrowed, strings.Join(risks, ", and ")
}

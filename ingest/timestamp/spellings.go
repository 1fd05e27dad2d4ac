package timestamp

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

var (
	number  = regexp.MustCompile(`^(\d+)(?:[.,](\d+))?(?:[eE]\+?(\d\d?))?$`)
	compact = regexp.MustCompile(`^((?:19|20)\d\d)(\d\d)(\d\d)(?:[T _]?(\d\d)(\d\d)(\d\d)(?:[.,](\d+))?\s*([A-Za-z+-].*)?)?$`)
	clock   = regexp.MustCompile(`(?i)^(.*?(?:\d|\pL{3}))\.?(?:[\s,@T_:-]|\bat\b)+` +
		`(\d\d?)[:.h](\d\d)(?:[:.](\d\d)(?:[.,:](\d+))?)?\s*(?:([ap])\.?m\b\.?)?(.*)$`)
	clockAlone = regexp.MustCompile(`(?i)^\d\d?:\d\d([:.,]\d+)*( ?[ap]m)?$`)
	lastYear   = regexp.MustCompile(`(?:^|\s)(\d{4})$`)
	dateWord   = regexp.MustCompile(`\d+|[A-Za-z]+`)
	// The lazy start of clock would take the year of 02/Mar/2026:09:15:07 for its hour.
	yearColon = regexp.MustCompile(`(/\d{4}):`)
	eastAsian = strings.NewReplacer("年", "-", "月", "-", "日", " ", "\u2212", "-")
)

// parseNumber reads a spreadsheet's count of days, or the time since 1970 in any usual unit.
// Their ranges do not overlap for any year that a log can have.
func (p *Parser) parseNumber(text string) (time.Time, error) {
	match := number.FindStringSubmatch(text)
	whole, fraction := match[1], match[2]
	if match[3] != "" {
		// BigQuery writes 1.772442907E9, and a spreadsheet 1.77244E+09.
		if strings.Contains(text, "+") && len(whole)+len(fraction) < 10 {
			return time.Time{}, errRounded
		}
		shift := digits(match[3])
		fraction += strings.Repeat("0", shift)
		whole, fraction = whole+fraction[:shift], fraction[shift:]
	}
	switch len(whole) {
	case 5:
		days, _ := strconv.ParseFloat(whole+"."+fraction, 64)
		milliseconds := math.Round(days * 24 * 60 * 60 * 1000)
		wall := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC).Add(time.Duration(milliseconds) * time.Millisecond)
		p.Zoneless = true
		return InZone(wall, "", p.Zone)
	case 10, 13, 16, 19:
		return time.Unix(int64(digits(whole[:10])), int64(nanoseconds(whole[10:]+fraction))).UTC(), nil
	}
	return time.Time{}, errUnknown
}

func (p *Parser) readSpelled(text string) (reading, error) {
	const longest = 100
	if len(text) > longest {
		return reading{}, errUnknown
	}
	text = strings.TrimSpace(eastAsian.Replace(norm.NFKC.String(strings.Trim(text, `"'`))))
	if m := compact.FindStringSubmatch(text); m != nil {
		return reading{digits(m[1]), digits(m[2]), digits(m[3]), digits(m[4]), digits(m[5]), digits(m[6]), nanoseconds(m[7]), m[8]}, nil
	}
	if clockAlone.MatchString(text) {
		return reading{}, errNoDate
	}
	var r reading
	date := text
	if m := clock.FindStringSubmatch(yearColon.ReplaceAllString(text, "$1 ")); m != nil {
		date = m[1]
		r = reading{hour: digits(m[2]), minute: digits(m[3]), second: digits(m[4]), nanosecond: nanoseconds(m[5]), zone: m[7]}
		if m[6] != "" && r.hour <= 12 {
			r.hour %= 12
			if strings.EqualFold(m[6], "p") {
				r.hour += 12
			}
		}
		// The date command puts the year last.
		if year := lastYear.FindString(r.zone); year != "" {
			date, r.zone = date+year, strings.TrimSuffix(r.zone, year)
		}
		r.zone = strings.TrimSpace(r.zone)
	}
	return r, p.readDate(date, &r)
}

func (p *Parser) readDate(date string, r *reading) (err error) {
	var numbers []string
	for _, word := range dateWord.FindAllString(date, -1) {
		switch month := monthNamed(word); {
		case isDigit(word[0]) && len(word) <= 4:
			numbers = append(numbers, word)
		case month > 0 && r.month == 0:
			r.month = month
		case !isFiller(word):
			return errUnknown
		}
	}
	var year string
	switch {
	case r.month > 0 && len(numbers) == 2 && len(numbers[0]) == 4:
		year, r.day = numbers[0], digits(numbers[1])
	case r.month > 0 && len(numbers) == 2:
		r.day, year = digits(numbers[0]), numbers[1]
	case r.month > 0 || len(numbers) != 3:
		return errUnknown
	case len(numbers[0]) == 4:
		year, r.month, r.day = numbers[0], digits(numbers[1]), digits(numbers[2])
	default:
		year = numbers[2]
		r.day, r.month, err = p.order(digits(numbers[0]), digits(numbers[1]), date)
	}
	r.year = digits(year)
	switch len(year) {
	case 2:
		r.year += 2000
	case 1, 3:
		return errUnknown
	}
	return err
}

func monthNamed(word string) int {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return int(month)
		}
	}
	return 0
}

func isFiller(word string) bool {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(word, day.String()) {
			return true
		}
	}
	return strings.Contains(" st nd rd th of ", " "+strings.ToLower(word)+" ")
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

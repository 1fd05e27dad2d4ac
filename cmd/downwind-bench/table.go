package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

// addRow also shows the row at once, since a run is long.
func (b *bench) addRow(work, target, figure, baseline string) {
	row := fmt.Sprintf("| %s | %s | %s | %s |", work, target, figure, baseline)
	b.rows = append(b.rows, row+"\n")
	b.say(row)
}

func (b *bench) writeTable(w io.Writer) error {
	_, err := fmt.Fprintf(w, "%s\n\n| Work | Target | Measured | Baseline |\n|---|---|---|---|\n%s", b.caption(), strings.Join(b.rows, ""))
	return err
}

func rate(count int, took time.Duration, unit string) string {
	return english.Sprintf("%.0f %s/s", float64(count)/took.Seconds(), unit)
}

func span(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

// summary gives the median of some times, and the worst.
func summary(all []time.Duration) string {
	return fmt.Sprintf("%s, at worst %s of %d", span(percentile(all, 50)), span(percentile(all, 100)), len(all))
}

func times[T ~int64](figure, baseline T) string {
	return fmt.Sprintf("%.1f times", float64(figure)/float64(baseline))
}

func memory(bytes int64) string {
	if bytes == 0 {
		return "not measured on this system"
	}
	return megabytes(bytes)
}

func megabytes(bytes int64) string { return english.Sprintf("%d MB", (bytes+500_000)/1_000_000) }

// percentile goes by nearest rank, so it is always a time that was measured.
func percentile(all []time.Duration, p float64) time.Duration {
	if len(all) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(all))[int(math.Ceil(p/100*float64(len(all))))-1]
}

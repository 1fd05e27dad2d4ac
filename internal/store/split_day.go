package store

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	dayLength = int64(24 * time.Hour / time.Microsecond)
	// fineWidth is how far the end of a window can move and still be served by one slice. It divides a day.
	fineWidth = int64(15 * time.Minute / time.Microsecond)
	// asksBeforeSlice is roughly how many queries for a few activities cost as much as one for all.
	asksBeforeSlice = 8
	maxSlices       = 4
)

// SplitDay counts the executions of some activities in a span that is part of one day.
func (s *Store) SplitDay(ctx context.Context, activities []uint64, span Span) (func(activity uint64) DayCount, error) {
	pieces, err := s.piecesOf(ctx, activities, span)
	return func(activity uint64) DayCount { return pieces.count(activity, span) }, err
}

func (s *Store) piecesOf(ctx context.Context, activities []uint64, span Span) (*dayPieces, error) {
	c, pieces, due := s.daySlices.ask(span)
	if pieces != nil {
		return pieces, nil
	}
	if !due {
		return s.readPieces(ctx, logOf("derived.log")+" WHERE "+span.condition()+" GROUP BY id", activities)
	}
	pieces, err := s.readPieces(ctx, fmt.Sprintf(
		"derived.log JOIN derived.activities ON number = activity WHERE %s GROUP BY id, least(greatest(epoch_us(started), %d), %d)",
		c.span.condition(), c.fine.Since-1, c.fine.Until))
	s.daySlices.fill(c, pieces)
	return pieces, err
}

// dayPieces is some of a day's executions, summed up in pieces that no span in question divides.
type dayPieces struct {
	// last gives an activity's last piece, from 1, and each piece the one before.
	last   map[uint64]int32
	pieces []piece
}

type piece struct {
	runs, earliest, latest int64
	previous               int32
}

func (s *Store) readPieces(ctx context.Context, selection string, args ...any) (*dayPieces, error) {
	d := &dayPieces{last: map[uint64]int32{}}
	var activity uint64
	var p piece
	err := each(ctx, &s.db, "SELECT id, sum(runs)::BIGINT, epoch_us(min(started)), epoch_us(max(started)) FROM "+selection,
		args, []any{&activity, &p.runs, &p.earliest, &p.latest}, func() {
			p.previous = d.last[activity]
			d.pieces = append(d.pieces, p)
			d.last[activity] = int32(len(d.pieces))
		})
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (d *dayPieces) count(activity uint64, span Span) DayCount {
	sum := DayCount{Activity: activity, Earliest: span.Until, Latest: span.Since}
	for i := d.last[activity]; i > 0; i = d.pieces[i-1].previous {
		if p := &d.pieces[i-1]; p.earliest >= span.Since && p.latest < span.Until {
			sum.Runs, sum.Earliest, sum.Latest = sum.Runs+p.runs, min(sum.Earliest, p.earliest), max(sum.Latest, p.latest)
		}
	}
	return sum
}

// daySlice is one side of a day for every activity, with the executions near its edge kept apart. The default window
// starts a moment later with each question, and one slice answers for a quarter of an hour of them.
type daySlice struct {
	// span is what it covers, and fine the part in which each instant is a piece of its own.
	span, fine Span
	asked      int
	pieces     *dayPieces
}

// sliceAround gives the slice that serves a span, unless the span reaches neither end of its day.
func sliceAround(span Span) (daySlice, bool) {
	switch day := stepAround(span.Since, dayLength); {
	case span.Until == day.Until:
		fine := stepAround(span.Since, fineWidth)
		return daySlice{span: Span{fine.Since, day.Until}, fine: fine}, true
	case span.Since == day.Since:
		fine := stepAround(span.Until-1, fineWidth)
		return daySlice{span: Span{day.Since, fine.Until}, fine: fine}, true
	}
	return daySlice{}, false
}

func stepAround(at, length int64) Span {
	start := at - (at%length+length)%length
	return Span{start, start + length}
}

// daySlices keeps those that were last asked for, until their days are rolled up again.
type daySlices struct {
	mutex sync.Mutex
	// kept is in order of last use.
	kept []*daySlice
}

// ask gives the pieces that serve a span, if they have been read. due tells one caller to read them.
func (cs *daySlices) ask(span Span) (c *daySlice, pieces *dayPieces, due bool) {
	wanted, ok := sliceAround(span)
	if !ok {
		return nil, nil, false
	}
	cs.mutex.Lock()
	defer cs.mutex.Unlock()
	c = &wanted
	if i := slices.IndexFunc(cs.kept, func(k *daySlice) bool { return k.span == c.span && k.fine == c.fine }); i >= 0 {
		c = cs.kept[i]
		cs.kept = slices.Delete(cs.kept, i, i+1)
	}
	cs.kept = append(slices.Delete(cs.kept, 0, max(0, len(cs.kept)+1-maxSlices)), c)
	c.asked++
	return c, c.pieces, c.asked == asksBeforeSlice
}

// fill ends the reading of a slice. If that failed, a later caller tries again.
func (cs *daySlices) fill(c *daySlice, pieces *dayPieces) {
	cs.mutex.Lock()
	defer cs.mutex.Unlock()
	c.pieces, c.asked = pieces, 0
}

// forget drops the slices that a roll-up has outdated, those still being read too.
func (cs *daySlices) forget(outdated func(Day) bool) {
	cs.mutex.Lock()
	defer cs.mutex.Unlock()
	cs.kept = slices.DeleteFunc(cs.kept, func(c *daySlice) bool { return outdated(dayOf(c.span.Since)) })
}

func everyDay(Day) bool { return true }

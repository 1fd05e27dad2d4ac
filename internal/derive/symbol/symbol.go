// Package symbol stands small numbers in for names.
//
// A build holds millions of links between a few hundred thousand names. With numbers in place of pointers a link is smaller,
// and the garbage collector need not read it at all. A number lasts as long as the process, and follows the order of arrival,
// so it may be compared for equality and nothing else.
package symbol

import (
	"sync"
	"sync/atomic"

	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/lists"
)

// Number is 0 for none.
type Number uint32

// Table numbers the values of one type. The zero value is empty, and it is safe for concurrent use.
type Table[V any] struct {
	mutex   sync.RWMutex
	numbers map[digest.Sum]Number
	// values only grows, so it is read with no lock.
	values atomic.Pointer[[]V]
}

// Number gives that of the value with a sum. It calls newValue only if the value is new.
func (t *Table[V]) Number(sum digest.Sum, newValue func() V) Number {
	t.mutex.RLock()
	n := t.numbers[sum]
	t.mutex.RUnlock()
	if n != 0 {
		return n
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.numbers[sum] == 0 {
		var values []V
		if t.numbers != nil {
			values = *t.values.Load()
		}
		t.values.Store(new(append(values, newValue())))
		t.numbers = lists.Put(t.numbers, sum, Number(len(values)+1))
	}
	return t.numbers[sum]
}

// Value gives the zero value for 0.
func (t *Table[V]) Value(n Number) (value V) {
	if n == 0 {
		return value
	}
	return (*t.values.Load())[n-1]
}

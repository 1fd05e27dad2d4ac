package jsonstream

import (
	"bytes"
	"slices"
)

// headValues is how many values of a file's head are looked at, sound or not.
const headValues = 32

// Keys gives the top-level keys of each of the first few objects in a file's head. An object that is
// broken or cut off gives the keys before the fault, and anything else gives none.
func Keys(head []byte) [][]string {
	var objects [][]string
	reader := NewReader(bytes.NewReader(head))
	for range headValues {
		value, err := reader.Next()
		if err != nil {
			break
		}
		keys := reader.brokenKeys
		for _, member := range value.Members {
			keys = append(keys, string(member.Key))
		}
		if len(keys) > 0 {
			objects = append(objects, keys)
		}
	}
	return objects
}

// HasKeys reports whether one of the first few objects in a file's head has all the keys.
func HasKeys(head []byte, keys ...string) bool {
	return slices.ContainsFunc(Keys(head), func(has []string) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(has, key) })
	})
}

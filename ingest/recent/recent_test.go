package recent

import "testing"

func TestKeepsWhatIsUsedAndForgetsTheRest(t *testing.T) {
	c := New[int, int](100)
	c.Put(0, 7, 10)
	for key := 1; key <= 1000; key++ {
		c.Put(key, key, 10)
		if key%5 != 0 {
			continue
		}
		if got, ok := c.Get(0); !ok || got != 7 {
			t.Fatalf("after %d others, the key in use gives %d, %v", key, got, ok)
		}
	}
	if held := len(c.young) + len(c.old); held > 20 {
		t.Errorf("it holds %d entries, and two generations are 20", held)
	}
	if _, ok := c.Get(1); ok {
		t.Error("a key that was used once is still there")
	}
}

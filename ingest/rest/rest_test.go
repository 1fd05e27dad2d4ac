package rest_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/downwind-data/downwind/ingest/rest"
)

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		statuses          []int
		requests, signIns int
		want              string
	}{
		"a throttled request is sent again":        {[]int{429, 503, 200}, 3, 1, ""},
		"an expired token is renewed":              {[]int{503, 401, 200}, 3, 2, ""},
		"a new token that is refused is not":       {[]int{401}, 1, 1, "401 Unauthorized: no * here"},
		"a refusal that cannot pass is final":      {[]int{403}, 1, 1, "403 Forbidden"},
		"a redirect does not take the token along": {[]int{302}, 1, 1, "302 Found"},
		"it gives up": {[]int{500, 500, 500, 500}, 4, 1, "500"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var requests, signIns atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.statuses[requests.Add(1)-1])
				_, _ = io.WriteString(w, `{"message": "no hunter2 here"}`)
			}))
			defer server.Close()
			client := rest.Client{URL: server.URL, SignIn: func(context.Context) (string, error) { signIns.Add(1); return "Bearer hunter2", nil }}
			err := client.Get(t.Context(), "/things?signature=hunter2", &struct{}{})
			text := fmt.Sprint(err)
			if before, _, _ := strings.Cut(c.want, "*"); (err == nil) != (c.want == "") || !strings.Contains(text, before) || strings.Contains(text, "hunter2") {
				t.Errorf("got %v", err)
			}
			if int(requests.Load()) != c.requests || int(signIns.Load()) != c.signIns {
				t.Errorf("got %d requests and %d sign-ins", requests.Load(), signIns.Load())
			}
		})
	}
}

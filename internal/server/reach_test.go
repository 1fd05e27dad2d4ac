package server

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

func TestNoRequestReachesAFileOrAnAddressThatItNames(t *testing.T) {
	named := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was called", r.URL) }))
	defer named.Close()
	file := filepath.Join(t.TempDir(), "schema.sql")
	check(t, os.WriteFile(file, []byte("create table shop.public.leaked (id int);"), 0o600))
	requests, err := txtar.ParseFile("testdata/reach.txtar")
	check(t, err)
	g := newGuarded(t)
	for _, request := range requests.Files {
		route, status, _ := strings.Cut(request.Name, " gives ")
		body, contentType := strings.NewReplacer("$URL", named.URL, "$FILE", file).Replace(string(request.Data)), jsonType
		switch route {
		case "POST " + FilesPath:
			body, contentType = "--b\r\n\r\n"+strings.ReplaceAll(body, "\n---\n", "\r\n--b\r\n\r\n")+"\r\n--b--\r\n", FilesType+"; boundary=b"
		case "POST " + GraphQLPath:
			encoded, _ := json.Marshal(map[string]string{"query": body})
			body = string(encoded)
		}
		got := g.as("admin", route, body, "Content-Type", contentType)
		if answer := strings.ToLower(got.Body.String()); strconv.Itoa(got.Code) != status || strings.Contains(answer, "leaked") || strings.Contains(answer, `"errors"`) {
			t.Errorf("%s gave %d %s to\n%s", route, got.Code, got.Body, request.Data)
		}
	}
}

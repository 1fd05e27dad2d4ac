package delivery_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"mime"
	"net"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/report/delivery"
	"github.com/downwind-data/downwind/internal/service"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var firstDay = regexp.MustCompile(`\d+ [A-Z][a-z]{2}`)

// inbox is a webhook and a mail server, which note each message with the time on the fake clock.
type inbox struct {
	sync.Mutex
	now          time.Time
	down         bool
	posts, mails []string
}

func (b *inbox) take(into *[]string, title string) bool {
	b.Lock()
	defer b.Unlock()
	if !b.down {
		period := firstDay.FindString(title)
		*into = append(*into, b.now.Format("01-02 15:04Z, week of ")+period)
	}
	return !b.down
}

func (b *inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var message struct{ Text string }
	if json.NewDecoder(r.Body).Decode(&message) != nil || !b.take(&b.posts, message.Text) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

type mailSession struct {
	*inbox
	signedIn bool
}

func (s *mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		s.signedIn = user == "downwind" && password == "hunter2"
		return nil
	}), nil
}

func (*mailSession) Mail(string, *smtp.MailOptions) error { return nil }
func (*mailSession) Rcpt(string, *smtp.RcptOptions) error { return nil }
func (*mailSession) Reset()                               {}
func (*mailSession) Logout() error                        { return nil }

func (s *mailSession) Data(r io.Reader) error {
	message, err := mail.ReadMessage(r)
	if err != nil {
		return err
	}
	subject, err := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
	body, _ := io.ReadAll(message.Body)
	if err != nil || !s.signedIn || message.Header.Get("Bcc") != "" || !strings.Contains(string(body), "text/html") || !s.take(&s.mails, subject) {
		return &smtp.SMTPError{Code: 451, Message: "not now, and your password is hunter2"}
	}
	return nil
}

// site is a store and its destinations, which outlast any one server.
type site struct {
	inbox
	t      *testing.T
	dir    string
	config *configfile.File
}

func newSite(t *testing.T, schedule string) *site {
	s := &site{t: t, dir: t.TempDir()}
	webhook := httptest.NewServer(&s.inbox)
	t.Cleanup(webhook.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	mailer := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailSession{inbox: &s.inbox}, nil }))
	mailer.AllowInsecureAuth = true
	go func() { _ = mailer.Serve(listener) }()
	t.Cleanup(func() { _ = listener.Close() })
	for name, text := range map[string]string{"hook": webhook.URL + "/hunter2", "password": "hunter2", "downwind.yaml": fmt.Sprintf(`
report:
  schedule: %q
  time_zone: Europe/Berlin
  destinations:
    - {name: files, folder: {path: out, formats: [html, markdown]}}
    - {name: chat, webhook: {url: {file: hook}}}
    - name: mail
      owner: "Finance\r\nBcc: other@example.com"
      smtp: {host: 127.0.0.1, port: %d, tls: none, username: downwind, password: {file: password}, from: a@example.com, to: b@example.com}
`, schedule, listener.Addr().(*net.TCPAddr).Port)} {
		check(t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
	}
	s.config, err = configfile.Load(filepath.Join(s.dir, "downwind.yaml"))
	check(t, err)
	return s
}

// serve opens the store, ticks every half hour between two times in UTC, and closes it. It gives the deliveries' errors.
func (s *site) serve(from, to string) (failures []string) {
	t, log := s.t, slog.New(slog.DiscardHandler)
	opened, err := service.Open(t.Context(), filepath.Join(s.dir, "store"), s.config, log)
	check(t, err)
	defer func() { check(t, opened.Close()) }()
	settings, err := s.config.ReportSettings()
	check(t, err)
	scheduler, err := delivery.New(opened, settings, log)
	check(t, err)
	now, err := time.Parse("2006-01-02 15:04", "2026-"+from)
	check(t, err)
	for ; now.Format("01-02 15:04") <= to; now = now.Add(30 * time.Minute) {
		s.Lock()
		s.now = now
		s.Unlock()
		check(t, scheduler.Tick(t.Context(), now))
	}
	kept, err := opened.KeptReports(t.Context())
	check(t, err)
	for _, r := range kept {
		for _, d := range r.Deliveries {
			if !d.Delivered {
				failures = append(failures, d.Error)
			}
		}
	}
	return failures
}

func (s *site) expect(want ...string) {
	s.t.Helper()
	s.Lock()
	defer s.Unlock()
	if diff := cmp.Diff(want, s.posts) + cmp.Diff(want, s.mails); diff != "" {
		s.t.Errorf("posts, then mails (-want +got):\n%s", diff)
	}
	s.posts, s.mails = nil, nil
}

func TestRestartsAndDowntime(t *testing.T) {
	t.Parallel()
	s := newSite(t, "0 8 * * MON")
	s.serve("03-20 12:00", "03-20 13:00")
	s.expect()
	s.serve("03-23 06:00", "03-23 08:00")
	s.expect("03-23 07:00Z, week of 16 Mar")
	s.serve("03-23 07:00", "03-23 09:00")
	s.expect()
	// The clocks went forward on the 29th.
	s.serve("03-30 05:00", "03-30 08:00")
	s.expect("03-30 06:00Z, week of 23 Mar")
	s.serve("04-15 10:00", "04-15 11:00")
	s.expect("04-15 10:00Z, week of 30 Mar", "04-15 10:00Z, week of 6 Apr")

	files, err := filepath.Glob(filepath.Join(s.dir, "out", "*"))
	check(t, err)
	if len(files) != 8 || filepath.Base(files[1]) != "downwind-2026-03-23T0700Z.md" {
		t.Errorf("the folder holds %v", files)
	}
}

func TestAFailedDeliveryIsRetriedAfterARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, "0 8 * * MON")
	s.down = true
	failures := s.serve("03-23 06:00", "03-23 09:00")
	if len(failures) != 2 || slices.ContainsFunc(failures, func(f string) bool { return f == "" || strings.Contains(f, "hunter2") }) {
		t.Errorf("the failures are %q", failures)
	}
	s.Lock()
	s.down = false
	s.Unlock()
	if failures := s.serve("03-23 09:30", "03-23 12:00"); failures != nil {
		t.Errorf("the failures are still %q", failures)
	}
	s.expect("03-23 09:30Z, week of 16 Mar")
}

// In Berlin, 02:30 does not come on 29 March, and comes twice on 25 October.
func TestATimeThatIsSkippedOrRepeatedFiresOnce(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{{"03-28 20:00", "03-29 06:00", "03-29 01:30Z"}, {"10-24 20:00", "10-25 06:00", "10-25 00:30Z"}} {
		s := newSite(t, "30 2 * * SUN")
		s.serve(c[0], c[1])
		s.Lock()
		if len(s.posts) != 1 || !strings.HasPrefix(s.posts[0], c[2]) {
			t.Errorf("posts %q, want one at %s", s.posts, c[2])
		}
		s.Unlock()
	}
}

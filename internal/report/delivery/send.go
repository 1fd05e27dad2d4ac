package delivery

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json/v1"
	"github.com/wneessen/go-mail"
	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/report/format"
	"github.com/downwind-data/downwind/internal/report/layout"
)

func send(ctx context.Context, to config.Destination, id string, r *report.Report) error {
	switch {
	case to.Folder != nil:
		return writeFiles(to.Folder, id, r)
	case to.Webhook != nil:
		return source.Scrub(post(ctx, to.Webhook.URL.Reveal(), r), to.Webhook.URL)
	}
	return source.Scrub(sendMail(ctx, to.SMTP, id, r), to.SMTP.Password)
}

func rendered(r *report.Report, form layout.Format) (*bytes.Buffer, error) {
	var text bytes.Buffer
	return &text, format.Write(&text, r, form)
}

func fileName(id string, form layout.Format) string {
	if form == layout.Markdown {
		form = "md"
	}
	return "downwind-" + id + "." + string(form)
}

// writeFiles renames each into place, so that nobody reads half of one.
func writeFiles(folder *config.Folder, id string, r *report.Report) error {
	// Reports are for the user's group too, whatever the umask that keeps the store private.
	if _, err := os.Stat(folder.Path); err != nil {
		if err := cmp.Or(os.MkdirAll(folder.Path, 0o750), os.Chmod(folder.Path, 0o750)); err != nil {
			return err
		}
	}
	for _, form := range folder.Formats {
		name := fileName(id, layout.Format(form))
		partial := filepath.Join(folder.Path, "."+name)
		file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
		if err != nil {
			return err
		}
		// A mounted bucket or share may have no modes.
		_ = file.Chmod(0o640)
		if err := errors.Join(format.Write(file, r, layout.Format(form)), file.Sync(), file.Close()); err != nil {
			return errors.Join(err, os.Remove(partial))
		}
		if err := os.Rename(partial, filepath.Join(folder.Path, name)); err != nil {
			return err
		}
	}
	return nil
}

// webhookClient follows no redirect, which would drop the message and report success.
var webhookClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func post(ctx context.Context, address string, r *report.Report) error {
	body, err := json.Marshal(map[string]any{"text": format.Message(r), "mrkdwn": false, "unfurl_links": false, "unfurl_media": false})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return errors.New("the webhook's URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := webhookClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// The URL is the secret.
		return failure.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

func sendMail(ctx context.Context, server *config.SMTP, id string, r *report.Report) error {
	message, err := newMail(server, id, r)
	if err != nil {
		return err
	}
	options := []mail.Option{mail.WithPort(server.Port), mail.WithTimeout(sendTimeout), mail.WithoutRset()}
	authentication := mail.SMTPAuthAutoDiscover
	switch server.TLS {
	case "implicit":
		options = append(options, mail.WithSSL())
	case "none":
		// The library sends a password in the clear only to this machine.
		options, authentication = append(options, mail.WithTLSPolicy(mail.NoTLS)), mail.SMTPAuthPlain
	}
	if server.Username != "" {
		options = append(options, mail.WithSMTPAuth(authentication), mail.WithUsername(server.Username), mail.WithPassword(server.Password.Reveal()))
	}
	client, err := mail.NewClient(server.Host, options...)
	if err != nil {
		return err
	}
	// Once the server has taken the message, a failure to say goodbye must not send it again.
	if err := client.DialAndSendWithContext(ctx, message); err != nil && !message.IsDelivered() {
		return err
	}
	return nil
}

func newMail(server *config.SMTP, id string, r *report.Report) (*mail.Msg, error) {
	text, textErr := rendered(r, layout.Table)
	page, pageErr := rendered(r, format.HTML)
	table, tableErr := rendered(r, layout.CSV)
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.Subject(format.Subject(r))
	// A repeat has the same id, which lets a mailbox drop it.
	message.SetMessageIDWithValue(fmt.Sprintf("%s.%016x@downwind.invalid", id, xxh3.Hash(text.Bytes())))
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, text.String())
	message.AddAlternativeString(mail.TypeTextHTML, page.String())
	return message, errors.Join(textErr, pageErr, tableErr, message.From(server.From), message.To(server.To...),
		message.AttachReader(fileName(id, layout.CSV), table, mail.WithFileContentType("text/csv")))
}

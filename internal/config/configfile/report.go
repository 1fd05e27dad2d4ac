package configfile

import (
	"cmp"
	"net/mail"
	"slices"
	"time"

	"github.com/downwind-data/downwind/internal/config"
)

// validateReport also fills in the destinations' defaults.
func validateReport(d *decoder, r *config.Report) {
	if _, err := time.LoadLocation(r.TimeZone); err != nil || r.TimeZone == "Local" {
		d.fail("report.time_zone", "must be a zone's name, such as Europe/Berlin")
	}
	if r.Schedule == "" && len(r.Destinations) > 0 {
		d.fail("report.schedule", `is missing: say when to send, as in "0 8 * * MON"`)
	} else if _, err := r.Next(); err != nil && r.Schedule != "" {
		d.fail("report.schedule", "is not a cron schedule: %v", err)
	}
	names := map[string]bool{}
	each(r.Destinations, "report.destinations", func(to *config.Destination, place string) {
		if !sourceName.MatchString(to.Name) || names[to.Name] {
			d.fail(place+".name", "each destination needs a name of its own, of letters, digits, dots, dashes and underscores")
		}
		names[to.Name] = true
		switch {
		case to.Folder != nil && to.Webhook == nil && to.SMTP == nil:
			validateFolder(d, to.Folder, place+".folder")
		case to.Webhook != nil && to.Folder == nil && to.SMTP == nil:
			if url := to.Webhook.URL; url != unfetched && !config.IsWebURL(url.Reveal()) && len(d.problems) == 0 {
				d.fail(place+".webhook.url", "must start with http:// or https://")
			}
		case to.SMTP != nil && to.Folder == nil && to.Webhook == nil:
			validateSMTP(d, to.SMTP, place+".smtp")
		default:
			d.fail(place, "needs exactly one of folder, webhook and smtp")
		}
	})
}

func validateFolder(d *decoder, f *config.Folder, place string) {
	d.require(place, "path", f.Path)
	f.Path = d.resolvePath(f.Path)
	all := []string{"html", "markdown", "json", "csv"}
	if len(f.Formats) == 0 {
		f.Formats = all
	}
	each(f.Formats, place+".formats", func(format *string, place string) {
		if !slices.Contains(all, *format) {
			d.fail(place, "must be html, markdown, json or csv")
		}
	})
}

func validateSMTP(d *decoder, s *config.SMTP, place string) {
	d.require(place, "host", s.Host)
	s.TLS = cmp.Or(s.TLS, "starttls")
	usualPort, known := map[string]int{"starttls": 587, "implicit": 465, "none": 25}[s.TLS]
	if !known {
		d.fail(place+".tls", "must be starttls, implicit or none")
	}
	s.Port = cmp.Or(s.Port, usualPort)
	if s.Port < 0 || s.Port > 65535 {
		d.fail(place+".port", "must be from 1 to 65535")
	}
	if (s.Username == "") != (s.Password == "") && len(d.problems) == 0 {
		d.fail(place, "needs both username and password, or neither")
	}
	if len(s.To) == 0 {
		d.fail(place+".to", "is missing")
	}
	address := func(text *string, place string) {
		if _, err := mail.ParseAddress(*text); err != nil {
			d.fail(place, "must be one mail address")
		}
	}
	address(&s.From, place+".from")
	each(s.To, place+".to", address)
}

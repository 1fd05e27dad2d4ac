package workload

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/lists"
)

const (
	ViaTag     = "tag"
	ViaComment = "comment"
	ViaClient  = "client"
	ViaExport  = "export"
)

// Signature is what a statement says of its sender. Nothing in it changes from run to run.
type Signature struct {
	// Tool is in lower case, and empty when unknown. ToolLabel is its name for people.
	Tool      string `json:"tool,omitempty"`
	ToolLabel string `json:"toolLabel,omitempty"`
	// Client is the program, without its version, process or host.
	Client string `json:"client,omitempty"`
	// Kind says what ID is: a "model", "task", "dashboard", "question", "route" and so on.
	Kind string `json:"kind,omitempty"`
	ID   string `json:"id,omitempty"`
	// AltKind and AltID name the larger thing that it is part of, such as a dashboard's workbook.
	AltKind string `json:"altKind,omitempty"`
	AltID   string `json:"altId,omitempty"`
	Title   string `json:"title,omitempty"`
	// URL is http or https.
	URL     string `json:"url,omitempty"`
	EndUser string `json:"endUser,omitempty"`
	// Target is the environment, such as a dbt target.
	Target string `json:"target,omitempty"`
	// Tag is a tag that no tool in the table accounts for, with run ids and times masked.
	Tag string `json:"tag,omitempty"`
	// Exports is set when the sender takes a copy out of sight.
	Exports bool `json:"exports,omitempty"`
	// Upkeep is set for a test, monitor or scanner.
	Upkeep bool `json:"upkeep,omitempty"`
	// Via says how it was told: ViaTag, ViaComment, ViaClient or ViaExport.
	Via string `json:"via,omitempty"`
}

// Identify reads a statement's client name, its tag, and its comments as KeepComments left them.
func (t *Tools) Identify(client, tag, kept string) Signature {
	tagged := t.readTag(tag)
	s := t.bestSignature(tagged, readKept(kept))
	s.Client = cleanClient(client)
	if !t.isToolTag(tagged) {
		if s.Tag = maskTag(tag); s.Tag != "" {
			s.Via = cmp.Or(s.Via, ViaTag)
		}
	}
	if program := t.toolOfClient(client); program != nil {
		// SQL pasted into a spreadsheet leaves the warehouse, whatever its comment says.
		s.Exports = s.Exports || program.Exports
		if s.Tool = cmp.Or(s.Tool, program.Name); s.Tool == program.Name {
			s.Upkeep = s.Upkeep || program.Upkeep
			s.Exports = s.Exports || annotation{prose: client}.bearsAny(program.exportsWhen)
		}
	}
	if s.Tool != "" || s.Client != "" {
		s.Via = cmp.Or(s.Via, ViaClient)
	}
	s.ToolLabel = t.labels[s.Tool]
	return s
}

// bestSignature gives the first claim in the table's order that has an id, or else the first of all.
func (t *Tools) bestSignature(tagged, commented claims) Signature {
	var best Signature
	for _, tool := range t.tools {
		inTag, isTagged := tagged[tool.Name]
		inComment, isCommented := commented[tool.Name]
		var s Signature
		if isCommented {
			s = tool.signature(inComment, ViaComment)
		}
		if isTagged && s.ID == "" {
			if fromTag := tool.signature(inTag, ViaTag); fromTag.ID != "" || !isCommented {
				s = fromTag
			}
		}
		if s.ID != "" && (s.Tool != "" || best.Tool == "") {
			return s
		}
		if s.ID != "" {
			best.Kind, best.ID, best.Via = s.Kind, s.ID, s.Via
			return best
		}
		if best.Via == "" {
			best = s
		}
	}
	return best
}

// isToolTag reports whether a tag is some tool's own, and so says no more than its keys.
func (t *Tools) isToolTag(tagged claims) bool {
	return slices.ContainsFunc(t.tools, func(tool *tool) bool { return !tool.Anonymous && tagged[tool.Name] != nil })
}

func (t *Tools) toolOfClient(client string) *tool {
	return lists.Find(t.tools, func(tool *tool) bool { return client != "" && tool.clients != nil && tool.clients.MatchString(client) })
}

func (t *tool) signature(f fields, via string) Signature {
	s := Signature{Via: via, Upkeep: t.Upkeep, Exports: t.Exports || annotation{fields: f}.bearsAny(t.exportsWhen)}
	if !t.Anonymous {
		s.Tool = t.Name
	}
	_, s.EndUser = f.first(t.EndUser)
	_, s.Title = f.first(t.Title)
	_, s.URL = f.first(t.URL)
	_, s.Target = f.first(t.Target)
	rule, id := t.id(f)
	if rule == nil {
		return s
	}
	s.Kind, s.ID, s.Upkeep = rule.Kind, id, s.Upkeep || rule.Upkeep
	if rule.within != nil {
		if s.AltID = rule.within.build(f); s.AltID != "" {
			s.AltKind = rule.within.Kind
		}
	}
	return s
}

// Opaque gives the id that only the tool's own export can name, such as Looker's history slug.
// Both results are empty when there is none, or the tool sent a better id.
func (t *Tools) Opaque(tag, kept string) (tool, id string) {
	for _, found := range []claims{readKept(kept), t.readTag(tag)} {
		for _, tool := range t.tools {
			if _, id := found[tool.Name].first(tool.Opaque); id != "" {
				return tool.Name, id
			}
		}
	}
	return "", ""
}

// Resolved applies what a tool's own export says. An empty argument leaves what was known.
func (s Signature) Resolved(kind, id, title, url, endUser string) Signature {
	if id != "" {
		s.Kind, s.ID = kind, id
	}
	s.Title = cmp.Or(title, s.Title)
	s.EndUser = cmp.Or(endUser, s.EndUser)
	if u := parseWebURL(url); u != nil {
		u.User = nil
		s.URL = u.String()
	}
	return s
}

// Key is the workload's identity within one principal. A dashboard is one workload whoever views it.
// Without an id, each end user and each tag is one. It is empty when nothing is known.
func (s Signature) Key() string {
	parts := []string{"tool", s.Tool, "target", s.Target}
	if s.ID != "" {
		parts = append(parts, s.Kind, s.ID, s.AltKind, s.AltID)
	} else {
		parts = append(parts, "user", s.EndUser, "tag", s.Tag)
		if s.Tool == "" {
			parts = append(parts, "client", strings.ToLower(s.Client))
		}
	}
	var key []string
	for pair := range slices.Chunk(parts, 2) {
		if pair[1] != "" {
			key = append(key, pair[0]+"="+strconv.Quote(pair[1]))
		}
	}
	return strings.Join(key, " ")
}

// Label names the workload for people. It is empty when nothing is known.
func (s Signature) Label() string {
	words := []string{cmp.Or(s.ToolLabel, s.Tool, s.Client)}
	if s.ID != "" {
		switch {
		case s.Title != "":
			words = append(words, s.Kind, `"`+s.Title+`"`)
		case strings.HasPrefix(s.ID, s.Kind+"."):
			words = append(words, s.ID)
		default:
			words = append(words, s.Kind, s.ID)
		}
		if s.AltKind == "application" {
			words[0] = s.AltID
		}
	} else if s.EndUser != "" {
		words = append(words, "user", s.EndUser)
	}
	label := strings.TrimSpace(strings.Join(words, " "))
	if s.ID != "" || s.Tag == "" {
		return label
	}
	// A tag says more than the driver that sent it.
	if label == "" {
		return tagLabel(s.Tag)
	}
	return tagLabel(s.Tag) + " (" + label + ")"
}

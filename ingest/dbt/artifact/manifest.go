package artifact

import (
	"cmp"
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/jsonstream"
)

// Manifest is manifest.json: a project as dbt parsed it.
type Manifest struct {
	Metadata Metadata
	// Nodes holds the enabled resources of every type, macros and docs aside, in order of id.
	Nodes  []*Node
	Faults []Fault

	byID map[string]*Node
	// byName is keyed by resource type and name. Models, seeds and snapshots share one type.
	byName map[[2]string][]*Node
}

// ReadManifest decodes a manifest. It fails only when the file as a whole cannot be read.
func ReadManifest(ctx context.Context, body io.Reader) (*Manifest, error) {
	m, r := &Manifest{byID: map[string]*Node{}, byName: map[[2]string][]*Node{}}, &reader{Reader: jsonstream.NewReader(body)}
	hasNodes := false
	err := r.EachMember(func(section string) (err error) {
		hasNodes = hasNodes || section == "nodes"
		switch section {
		case "metadata":
			_, err = r.decode(section, &m.Metadata)
		case "nodes", "sources", "exposures", "metrics", "semantic_models", "saved_queries", "unit_tests", "groups", "functions":
			err = entries(ctx, r, m.add)
		default:
			err = r.SkipValue()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if kind, _ := m.Metadata.Schema(); kind != KindManifest || !hasNodes {
		return nil, errors.New("not a dbt manifest: it needs nodes, and a metadata.dbt_schema_version that names one; use target/manifest.json")
	}
	m.Faults, m.Metadata.Adapter = r.faults, strings.ToLower(strings.TrimSpace(m.Metadata.Adapter))
	slices.SortFunc(m.Nodes, func(a, b *Node) int { return strings.Compare(a.ID, b.ID) })
	for _, node := range m.Nodes {
		key := [2]string{node.Type, node.Name}
		if node.Builds() {
			key[0] = TypeModel
		}
		m.byName[key] = append(m.byName[key], node)
	}
	return m, nil
}

func (m *Manifest) add(id string, node *Node) {
	if node.Config.Enabled.Text() == "false" {
		return
	}
	prefix, _, _ := strings.Cut(id, ".")
	node.ID, node.Type = id, cmp.Or(node.Type, prefix)
	m.byID[id] = node
	m.Nodes = append(m.Nodes, node)
}

// Project gives the root project's name, or an id for it.
func (m *Manifest) Project() string {
	if m.Metadata.ProjectName != "" {
		return m.Metadata.ProjectName
	}
	// Before v10 there is only the name's MD5, and not even that when usage statistics are off.
	nodes := map[string]int{}
	commonest := ""
	for _, node := range m.Nodes {
		if nodes[node.Package]++; nodes[node.Package] > nodes[commonest] {
			commonest = node.Package
		}
		if nodes[node.Package] == 1 && fmt.Sprintf("%x", md5.Sum([]byte(node.Package))) == m.Metadata.ProjectID {
			return node.Package
		}
	}
	return cmp.Or(m.Metadata.ProjectID, commonest)
}

func (m *Manifest) Node(id string) *Node { return m.byID[id] }

func (m *Manifest) Named(resourceType, name string) *Node {
	return cmp.Or(m.byName[[2]string{resourceType, name}]...)
}

// Parents gives what a node reads, each once, looking through ephemeral models and functions.
// It also gives the ids that it depends on and the manifest lacks.
func (m *Manifest) Parents(node *Node) (parents []*Node, missing []string) {
	seen := map[string]bool{node.ID: true}
	for queue := slices.Clone(node.DependsOn.Nodes); len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if seen[id] {
			continue
		}
		seen[id] = true
		switch parent := m.byID[id]; {
		case parent == nil:
			missing = append(missing, id)
		case parent.Ephemeral() || parent.Type == TypeFunction:
			queue = append(queue, parent.DependsOn.Nodes...)
		default:
			parents = append(parents, parent)
		}
	}
	return parents, missing
}

var refPattern = regexp.MustCompile(`\b(ref|source)\(\s*['"]([^'"]+)['"]\s*(?:,\s*['"]([^'"]+)['"]\s*)?(?:,\s*v(?:ersion)?\s*=\s*['"]?([\w.]+))?`)

// Ref resolves the first call of ref or source in some Jinja, as the node from wrote it. It may give nil.
func (m *Manifest) Ref(jinja string, from *Node) *Node {
	match := refPattern.FindStringSubmatch(jinja)
	if match == nil {
		return nil
	}
	resourceType, group, name, version := TypeModel, match[2], match[3], Text(match[4])
	if name == "" {
		group, name = "", group
	}
	if match[1] == "source" {
		resourceType = TypeSource
	}
	var best *Node
	for _, node := range m.byName[[2]string{resourceType, name}] {
		if (group != "" && group != cmp.Or(node.SourceName, node.Package)) || (version != "" && version != node.Version) {
			continue
		}
		if slices.Contains(from.DependsOn.Nodes, node.ID) && node.isLatest() {
			return node
		}
		if best == nil || (node.isLatest() && (!best.isLatest() || node.Package == from.Package)) {
			best = node
		}
	}
	return best
}

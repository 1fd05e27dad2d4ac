package workload

import "net/url"

// Sites gives, for a tool's kind of page, the URL up to the id. It is empty where pages disagree.
type Sites map[[2]string]string

// FindSites learns where each tool lives from some of its pages.
func FindSites(pages []string) Sites {
	sites := Sites{}
	for _, text := range pages {
		u := parseWebURL(text)
		if u == nil {
			continue
		}
		for _, tool := range builtIn().tools {
			for _, page := range tool.pages {
				at := page.path.FindStringSubmatchIndex(u.Path + "#")
				if at == nil || at[2] < 0 || at[2] > len(u.Path) {
					continue
				}
				key, start := [2]string{tool.Name, page.kind}, u.Scheme+"://"+u.Host+u.Path[:at[2]]
				if other, seen := sites[key]; seen && other != start {
					start = ""
				}
				sites[key] = start
			}
		}
	}
	return sites
}

// Page gives the URL of what a signature names by number, if its site is known.
func (s Sites) Page(of Signature) string {
	if start := s[[2]string{of.Tool, of.Kind}]; start != "" && isNumber(of.ID) {
		return start + url.PathEscape(of.ID)
	}
	return ""
}

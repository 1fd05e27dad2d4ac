package render

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/client"
)

type sarifObject = map[string]any

var sarifLevels = map[string]string{"BREAKING": "error", "NEEDS_REVIEW": "warning", "UNKNOWN": "warning", "SAFE": "note"}

// ReviewSARIF gives a review as SARIF 2.1.0. Write it as JSON.
func ReviewSARIF(r *client.Review) View {
	var codes []string
	rules, results, notifications := []sarifObject{}, []sarifObject{}, []sarifObject{}
	for _, f := range r.Findings {
		if !slices.Contains(codes, f.Code) {
			codes = append(codes, f.Code)
			rules = append(rules, sarifObject{"id": f.Code, "shortDescription": sarifObject{"text": change.Codes[change.Code(f.Code)]}})
		}
		result := sarifObject{"ruleId": f.Code, "ruleIndex": slices.Index(codes, f.Code), "level": sarifLevels[f.Outcome],
			"message": sarifObject{"text": sarifMessage(f)}, "partialFingerprints": sarifObject{"downwindFinding/v1": f.ID},
			"locations": []sarifObject{sarifLocation(f)}}
		if f.Waiver != nil {
			result["suppressions"] = []sarifObject{{"kind": "external", "justification": f.Waiver.Reason}}
		}
		results = append(results, result)
	}
	for _, gap := range r.Coverage.Gaps {
		notifications = append(notifications, sarifObject{"level": "warning", "message": sarifObject{"text": gap.Code + ": " + gap.Message}})
	}
	return View{value: sarifObject{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": []sarifObject{{
		"tool": sarifObject{"driver": sarifObject{"name": "Downwind", "rules": rules}}, "results": results,
		"invocations": []sarifObject{{"executionSuccessful": true, "toolExecutionNotifications": notifications}},
		"properties":  sarifObject{"outcome": r.Outcome, "versionBump": r.VersionBump},
	}}}}
}

func sarifMessage(f client.Finding) string {
	var hurting []string
	for _, a := range f.Affected {
		if hurt(a) && a.Counts {
			hurting = append(hurting, fmt.Sprintf("%s (%s)", a.Consumer.Entity.Name, a.Effect))
		}
	}
	message := f.Message
	if hurting != nil {
		message += " Affected: " + some(hurting) + "."
	}
	// In SARIF, brackets make a link.
	return strings.NewReplacer("[", `\[`, "]", `\]`).Replace(Plain(message))
}

func sarifLocation(f client.Finding) sarifObject {
	if f.File == nil {
		return sarifObject{"logicalLocations": []sarifObject{{"fullyQualifiedName": strings.TrimSuffix(text(f.Dataset)+"."+text(f.Column), ".")}}}
	}
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(*f.File))}
	return sarifObject{"physicalLocation": sarifObject{"artifactLocation": sarifObject{"uri": uri.String()},
		"region": sarifObject{"startLine": *cmp.Or(f.Line, new(1))}}}
}

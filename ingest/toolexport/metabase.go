package toolexport

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const queryHashBytes = 32

// metabaseExecutions is the table query_execution of Metabase's own database, with any names joined on.
var metabaseExecutions = table.Kind{
	Name:   "metabase-executions",
	Needs:  [][]string{{"hash", "query_hash"}, {"card_id"}},
	Advice: "export the table query_execution of Metabase's own database",
	New:    gather(metabaseRow),
}

func metabaseRow(row *table.Row) []lineage.Naming {
	named := func(kind, prefix string) lineage.Naming {
		return lineage.Naming{Tool: "metabase", ToolObject: lineage.ToolObject{Kind: kind, ID: number(row, prefix+"_id")},
			Title: row.Text(prefix + "_name"), URL: row.Text(prefix + "_url"),
			Owner: owner(row.Text(prefix+"_creator_name"), row.Text(prefix+"_creator_email"))}
	}
	dashboard, card := named("dashboard", "dashboard"), named("question", "card")
	sender := &card
	if dashboard.ID != "" {
		sender = &dashboard
	}
	sender.Opaque, sender.Part = lists.Present(queryHash(row)), card.ToolObject
	return []lineage.Naming{dashboard, card, {Tool: "metabase",
		ToolObject: lineage.ToolObject{Kind: lineage.UserObject, ID: number(row, "executor_id", "user_id")},
		Owner:      owner(row.Text("executor_name"), row.Text("executor_email"))}}
}

// queryHash gives the binary hash as a query's comment spells it, however the export does.
func queryHash(row *table.Row) string {
	text := row.Text("hash", "query_hash")
	if text == "" {
		return ""
	}
	hash, err := hex.DecodeString(strings.TrimPrefix(strings.TrimPrefix(text, `\x`), "0x"))
	if err != nil {
		hash, err = base64.StdEncoding.DecodeString(text)
	}
	if err != nil || len(hash) != queryHashBytes {
		row.Fail(errors.New("the hash is not 32 bytes in hexadecimal or base64: export encode(hash, 'hex')"))
	}
	return hex.EncodeToString(hash)
}

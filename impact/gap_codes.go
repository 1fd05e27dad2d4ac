package impact

import "github.com/downwind-data/downwind/internal/lists"

// GapCode names a kind of gap. The codes are part of the API.
type GapCode string

type GapKind struct {
	Code    GapCode
	Meaning string
	// NeedNotBlock says why such a gap cannot hide a first consumer. Without it, the gap blocks.
	NeedNotBlock string

	// doubt words a gap that doubts raise, from the number of executions, the warehouse and a sample of their details.
	doubt string
	// step closes such a gap. With seenInside, so does a log that shows what ran inside a routine.
	step       string
	seenInside bool
}

const ingestDDL = "ingest the DDL or the catalog"

var (
	GapNoLogs         = defineGap(GapKind{Code: "NO_LOGS", Meaning: "No logs of the warehouse have been read"})
	GapLogsIncomplete = defineGap(GapKind{Code: "LOGS_INCOMPLETE",
		Meaning: "The logs of the database miss part of the window, or are known to leave statements out"})
	GapAssumed = defineGap(GapKind{Code: "COVERAGE_ASSUMED",
		Meaning: "There are logs of the window, but they were not pulled, and nobody has stated that they hold every statement"})
	GapRejected  = defineGap(GapKind{Code: "REJECTED_RECORDS", Meaning: "Log records of the window could not be read"})
	GapNotLogged = defineGap(GapKind{Code: "READS_NOT_LOGGED",
		Meaning: "Some reads are known to be in no log that was read, as those of a hybrid table or a replica are"})
	GapUnreadable = defineGap(GapKind{Code: "UNREADABLE_STATEMENTS",
		Meaning: "Statements were cut short, redacted or built at run time, and could have read the column",
		doubt:   "%s in %s could have read it unseen (%s).", step: "ingest logs with the whole text", seenInside: true})
	GapUndefinedView = defineGap(GapKind{Code: "UNDEFINED_VIEWS", Meaning: "Views were read whose definitions and base objects are not known",
		doubt: "%s in %s read views whose definitions are not known (%s).", step: ingestDDL})
	GapUndefinedTable = defineGap(GapKind{Code: "UNDEFINED_TABLES",
		Meaning: "Names were read that no schema defines, and any may be a view over the column",
		doubt:   "%s in %s read names that no schema defines (%s), and any may be a view.", step: ingestDDL})
	GapHiddenRoutine = defineGap(GapKind{Code: "UNDEFINED_ROUTINES", Meaning: "Functions, procedures or policies ran whose bodies are not known",
		doubt: "%s in %s ran routines whose bodies are not known (%s).", step: ingestDDL})
	GapTwin       = defineGap(GapKind{Code: "LIKELY_TWIN", Meaning: "Another name may be the same dataset"})
	GapUsedBefore = defineGap(GapKind{Code: "USED_BEFORE_WINDOW",
		Meaning: "Somebody named or exported the column before the window, and may yet come back"})
	GapBacklog = defineGap(GapKind{Code: "EVIDENCE_NOT_LINKED",
		Meaning: "Evidence has been stored, and is not in the graph yet"})
	GapUnknownDataset = defineGap(GapKind{Code: "UNKNOWN_DATASET", Meaning: "The files under review describe a dataset that nothing ingested does"})
	GapNotReviewed    = defineGap(GapKind{Code: "NOT_REVIEWED",
		Meaning: "Part of a change under review was not understood, or names something that is not known"})
)

var (
	GapRecent = defineGap(GapKind{Code: "NEWER_EVIDENCE",
		Meaning:      "Evidence keeps arriving, and the graph lacks only that of the last 10 seconds",
		NeedNotBlock: "The answer is the one that was right a few seconds ago, and under such a stream no graph is ever the latest"})
	GapCaveat = defineGap(GapKind{Code: "LOG_CAVEAT", Meaning: "A source says what its logs can never show",
		NeedNotBlock: "It holds for every column of the warehouse, and nothing suggests that this one is read that way"})
	GapUnparsed = defineGap(GapKind{Code: "UNPARSED_STATEMENTS", Meaning: "Statements were not parsed in full",
		NeedNotBlock: "Whatever they mention is already a possible consumer",
		doubt: "%s in %s could not be parsed in full (%s). The known tables that they mention count as possibly read. " +
			"`downwind status` lists the commonest."})
	GapExported = defineGap(GapKind{Code: "EXPORTED", Meaning: "Data was copied out by an unload, a spreadsheet, an extract or a share, and who reads the copy is not known",
		NeedNotBlock: "The export is itself a consumer"})
	GapOmitsFilters = defineGap(GapKind{Code: "FILTERS_NOT_STATED", Meaning: "A job on the way may also filter on the columns that it names",
		NeedNotBlock: "That job is already a consumer"})
	GapFetchedWhole = defineGap(GapKind{Code: "FETCHED_WITH_ALL_COLUMNS",
		Meaning:      "Only the table's own application reads the column, and only along with all the others, as an ORM does",
		NeedNotBlock: "That application is already a consumer"})
	GapTableLevel = defineGap(GapKind{Code: "TABLE_LEVEL_LINEAGE", Meaning: "In `upstream` and `downstream`: columns may be missing",
		NeedNotBlock: "No verdict rests on these lists"})
	GapDepthLimit = defineGap(GapKind{Code: "DEPTH_LIMIT", Meaning: "In `upstream` and `downstream`: columns lie beyond `maxDepth`",
		NeedNotBlock: "No verdict rests on these lists"})
	GapDeclaration = defineGap(GapKind{Code: "DECLARATION_NOT_APPLIED", Meaning: "In the report: a declaration names something unknown",
		NeedNotBlock: "The consumer's reads in the logs still count"})
	GapUnusedUnsettled = defineGap(GapKind{Code: "UNUSED_COLUMNS_UNSETTLED", Meaning: "In the report: the logs do not allow columns to be called unused",
		NeedNotBlock: "None is called unused"})
	GapUnmatched = defineGap(GapKind{Code: "MATCHES_NOTHING", Meaning: "In the report: a rule, a declaration's match or an exclusion matches nothing",
		NeedNotBlock: "The reads that it was meant for are still listed"})
	GapUnknownOwner = defineGap(GapKind{Code: "UNKNOWN_OWNER", Meaning: "In the report: a destination's owner owns nothing",
		NeedNotBlock: "It concerns delivery alone"})
)

// gapKinds has the rows above, in their order. A test holds the docs to it.
var gapKinds []GapKind

func defineGap(row GapKind) GapCode {
	gapKinds = append(gapKinds, row)
	return row.Code
}

func (c GapCode) kind() GapKind {
	return lists.Find(gapKinds, func(row GapKind) bool { return row.Code == c })
}

// Blocking reports whether such a gap may hide a first consumer, and so rules out NoUseSeen. A code with no row does.
func (c GapCode) Blocking() bool { return c.kind().NeedNotBlock == "" }

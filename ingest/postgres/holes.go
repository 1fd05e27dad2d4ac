package postgres

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// serverWords start the messages that followServer looks for.
var serverWords = []string{"parameter", "database", "standby", "replication", "received", "started"}

// followServer notes the messages that bear on what the log leaves out.
func (t *tracker) followServer(r *record) {
	// Most messages are about something else, and need not be tried against each pattern.
	if word, _, _ := strings.Cut(r.message, " "); !slices.Contains(serverWords, word) {
		return
	}
	c, changed := reloadChange(r.message)
	other, restarted := otherServer(r), r.message == "database system is ready to accept connections"
	if !changed && !restarted && other == "" {
		return
	}
	switch at, err := t.times.Parse(r.time); {
	case err != nil:
	case changed:
		t.logging.changes = append(t.logging.changes, &timedChange{change: c, at: at})
	case restarted:
		t.logging.restarts = append(t.logging.restarts, at)
	case t.otherServers[other].IsZero():
		t.otherServers[other] = at
	}
}

func (t *tracker) reportHoles() error {
	found := lists.Map(t.logging.restarts, func(at time.Time) *lineage.Coverage { return holeEnd(PrimaryName, "", at) })
	for _, name := range slices.Sorted(maps.Keys(t.otherServers)) {
		found = append(found, &lineage.Coverage{Span: lineage.Span{From: t.otherServers[name], To: lineage.AllTime.To}, Hole: MissingLog(name)})
	}
	clear(t.otherServers)
	return t.declare(slices.Concat(found, t.logging.holes(), t.auditHoles())...)
}

func (t *tracker) declare(found ...*lineage.Coverage) error {
	for _, c := range found {
		c.Warehouse = t.options.Namespace
		at := c.From
		if at.Equal(lineage.AllTime.From) {
			at = c.To
		}
		if err := t.AddGroup(0, &lineage.Declaration{Source: t.kind, At: at, Content: lineage.Content{Coverage: c}}); err != nil {
			return err
		}
	}
	return nil
}

// durations sums up the statements that were logged with theirs.
type durations struct {
	count    int
	shortest time.Duration
	span     lineage.Span
}

func (d *durations) add(duration time.Duration, at time.Time) {
	if d.count++; d.count == 1 || duration < d.shortest {
		d.shortest = duration
	}
	d.span = lineage.Span{From: cmp.Or(d.span.From, at), To: at.Add(duration)}
}

// checkReadsAreLogged speaks up when a whole file suggests that the server does not log its reads.
func (t *tracker) checkReadsAreLogged() error {
	const enoughToTell, enoughForThreshold, lowestThreshold = 20, 100, 5 * time.Millisecond
	const fix = "set log_statement = all or log_min_duration_statement = 0"
	switch {
	case t.statements == 0:
		t.Warn("the log holds no statements: " + fix + ", with lc_messages = C")
	case !t.sawFastRead && t.statements >= enoughToTell:
		t.Warn("the log holds no fast reads, so the server may log only slow statements or writes, and readers may be missing: " + fix)
	case t.timed.count >= enoughForThreshold && t.timed.shortest >= lowestThreshold && !t.logging.sawOtherThan(Scope{}, byDuration):
		// A threshold too low for any one statement to suggest it shows in the lack of quicker ones.
		return t.declare(&lineage.Coverage{Span: t.timed.span, Hole: &lineage.Hole{Kind: lineage.HoleUnlogged, Name: "slow statements",
			Text: fmt.Sprintf("No statement in them took under %s, as when only slow ones are logged: %s.", lowestThreshold, fix)}})
	}
	return nil
}

// PrimaryName names the log of the server that a replica follows.
const PrimaryName = "primary"

// ReplicaName names the log of a replica, by the application name that it connects with.
func ReplicaName(application string) string { return "replica " + cmp.Or(application, "walreceiver") }

var backupTool = regexp.MustCompile(`(?i)^(?:pg_basebackup|pg_receive(?:wal|xlog)|pg_recvlogical|pg_rewind|pg_probackup|pgbackrest|barman|wal-g|pghoard)`)

// IsBackup reports whether a client of replication, by its application name, only copies files and so serves no reads.
func IsBackup(application string) bool { return backupTool.MatchString(application) }

// MissingLog gives the hole that another server's log leaves until it is read.
func MissingLog(name string) *lineage.Hole {
	return &lineage.Hole{Kind: lineage.HoleElsewhere, Name: name, Text: fmt.Sprintf(
		"The %s keeps its own log. Pull it as one more source of this warehouse, or ingest its log under this namespace and then waive it.", name)}
}

var (
	replicaConnects = regexp.MustCompile(`^replication connection authorized: user=.*?(?: application_name=(.*?))?(?: (?:SSL enabled|GSS) ?\(.*)?$`)
	standbyJoins    = regexp.MustCompile(`^standby "(.*)" is now `)
	isStandby       = regexp.MustCompile(`^(?:database system is ready to accept read.only connections|started streaming WAL from primary)`)
)

// otherServer gives the name of the server whose log a message shows to exist, or nothing.
func otherServer(r *record) string {
	application := unlessUnknown(r.client)
	if joins := standbyJoins.FindStringSubmatch(r.message); joins != nil {
		application = joins[1]
	} else if connects := replicaConnects.FindStringSubmatch(r.message); connects != nil {
		application = cmp.Or(connects[1], application)
	} else if isStandby.MatchString(r.message) {
		return PrimaryName
	} else if !strings.HasPrefix(r.message, "received replication command: START_REPLICATION") || strings.Contains(r.message, " LOGICAL ") {
		return ""
	}
	// Logical replication connects to a database, and what it reads is a publication.
	if database := unlessUnknown(r.database); database != "" && database != "replication" || IsBackup(application) {
		return ""
	}
	return ReplicaName(application)
}

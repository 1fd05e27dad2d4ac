package estate

import (
	"bufio"
	"fmt"
	"time"
)

// writeCSVLog writes the log of services that each renew their connection every hour.
func (e *Estate) writeCSVLog(w *bufio.Writer) {
	type connection struct {
		since time.Time
		lines int
	}
	connections := make([]connection, e.postgresPrincipals())
	for run := range e.executions(e.postgresShapes(), e.ExecutionsIn(Postgres), postgresStream) {
		c, pid := &connections[run.session], 1000+run.session
		if since := run.at.Truncate(time.Hour); !since.Equal(c.since) {
			*c = connection{since: since}
		}
		c.lines++
		fmt.Fprintf(w, `%s,"%s","app",%d,"10.0.0.7:50432",%x.%x,%d,"idle",%s,3/%d,0,LOG,00000,"statement: %s%d%s",,,,,,,,,"%s-api","client backend",,0`+"\n",
			run.at.Format("2006-01-02 15:04:05.000 MST"), run.principal, pid, c.since.Unix(), pid, c.lines, c.since.Format("2006-01-02 15:04:05 MST"),
			run.serial, run.sql, run.literal, run.tail, run.principal)
	}
}

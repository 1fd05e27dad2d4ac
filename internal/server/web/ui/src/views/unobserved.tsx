import { everything, queryPager } from "../api/client";
import { type FindingFragment, FindingsDocument, OwnersDocument, ReportDocument, type ReportQuery } from "../api/generated";
import { useQuery } from "../api/hooks";
import { Bars } from "../components/bars";
import { Select, Tabs } from "../components/controls";
import { Coverage } from "../components/coverage";
import { Icon } from "../components/icon";
import { Card, Empty, Heading, Stat } from "../components/layout";
import { gapsCell, Pinned, Share } from "../components/share";
import { Loaded, Paged } from "../components/states";
import { type Columns, numeric, Table } from "../components/table";
import { ownersInFull } from "../components/text";
import { sheet } from "../lib/download";
import { count, dayIn, dayLength, isoDay, number, shortDay, span } from "../lib/format";
import { hrefWith, oneOf, type Params } from "../lib/route";
import { Declarations, declarations } from "./declarations";
import { findingColumns } from "./finding";

type Report = ReportQuery["report"];

/** New and Gone are headlines, as their tiles and the weekly report count them. */
const subsets = {
  new: { state: "NEW", headline: true },
  gone: { state: "GONE", headline: true },
  acknowledged: { acknowledged: true },
  all: {},
} as const;

/** Weeks go by their first days in the report's time zone, which the server turns into times. */
function Weeks({ report: { window, timeZone } }: { report: Report }) {
  const today = dayIn(Date.now(), timeZone);
  const later = (days: number) => isoDay(Date.parse(dayIn(window.since, timeZone)) + days * dayLength);
  const current = later(7) > today;
  return (
    <nav class="joined" aria-label="Weeks">
      <a class="button" href={hrefWith({ week: later(-7) })} aria-label="Earlier week">
        <Icon name="previous" />
      </a>
      <span class="button label" title={timeZone}>
        {span(window, timeZone)}
        {current && ", so far"}
      </span>
      {!current && (
        <a class="button" href={hrefWith({ week: later(7) })} aria-label="Later week">
          <Icon name="next" />
        </a>
      )}
      {!current && (
        <a class="button" href={hrefWith({ week: today })}>
          This week
        </a>
      )}
    </nav>
  );
}

function Totals({ totals }: Pick<Report, "totals">) {
  const accounted = totals.queryCount - totals.unobservedQueryCount;
  return (
    <div class="stats">
      <Stat label="New" value={totals.headline.new} tone="unseen" note="Recurring, service or exporting" />
      <Stat label="Continuing" value={totals.headline.continuing} note="Seen before, and still expected" />
      <Stat label="Gone" value={totals.headline.gone} note="Missed two of their runs" />
      <Stat label="Acknowledged" value={totals.acknowledged} note="Out of the headlines for now" />
      <Stat
        label="Reads accounted for"
        value={totals.accounted ?? "–"}
        note={`${number(accounted)} of ${count(totals.queryCount, "read")}`}
      />
    </div>
  );
}

function Trend({ trend, timeZone }: Pick<Report, "trend" | "timeZone">) {
  const bars = trend.map((period) => ({
    label: shortDay(dayIn(period.since, timeZone)),
    values: [period.continuing, period.new],
    uncovered: (period.daysCovered + 0.5) * dayLength < Date.parse(period.until) - Date.parse(period.since),
  }));
  return (
    <Card title="Trend" note="Recurring, service and exporting readers that read in each period">
      <Bars
        label="Unobserved readers by period"
        series={[
          { name: "Continuing", tone: "neutral" },
          { name: "New", tone: "unseen" },
        ]}
        bars={bars}
      />
    </Card>
  );
}

const teamColumns: Columns<Report["teams"][number]> = {
  "Team or role": (team) => team.name ?? "Not known",
  People: numeric((team) => number(team.people)),
  Queries: numeric((team) => number(team.queryCount)),
  Datasets: { class: "number", cell: (team) => number(team.datasets.length), hint: (team) => team.datasets.join("\n") },
};

function Teams({ teams }: Pick<Report, "teams">) {
  return (
    <Card title="One-off queries by people" note="Summed by team">
      {teams.length === 0 ? (
        <Empty title="None was seen in this period" />
      ) : (
        <Table rows={teams} rowKey={(team) => team.name ?? ""} columns={teamColumns} />
      )}
    </Card>
  );
}

function findingRow({ workload, principal, datasets, dataOwners, ask, acknowledgement, ...finding }: FindingFragment) {
  return {
    reader: workload.name,
    principal: principal.name,
    ...finding,
    datasets: datasets.map((read) => read.name).join(", "),
    dataOwners: ownersInFull(dataOwners),
    ask: ownersInFull(ask),
    acknowledgedUntil: acknowledgement?.expires,
  };
}

const headings = [
  "reader",
  "principal",
  "id",
  "state",
  "reason",
  "queryCount",
  "exports",
  "rhythm",
  "firstSeen",
  "lastSeen",
  "nextExpected",
  "tier",
  "sampleSql",
  "datasets",
  "dataOwners",
  "ask",
  "acknowledgedUntil",
  "gaps",
] as const;

const tabs = { "": "Headlines", new: "New", gone: "Gone", acknowledged: "Acknowledged", all: "All", declared: "Declared" };

export function UnobservedView({ params }: { params: Params }) {
  const about = { week: params.week?.slice(0, 10), owner: params.owner };
  const answer = useQuery(ReportDocument, about);
  const owners = useQuery(OwnersDocument, {}).data?.owners ?? [];
  const subset = oneOf(params.show, subsets);
  const filter = subset ? subsets[subset] : { headline: true };
  const findings = queryPager(FindingsDocument, { ...about, ...filter }, ({ report }) => report.findings);
  const declared = params.show === "declared";
  return (
    <Loaded answer={answer}>
      {({ report }) => {
        const week = dayIn(report.window.since, report.timeZone);
        const rows = async () =>
          (await everything(findings)).map((finding) => ({ ...findingRow(finding), gaps: gapsCell(report.coverage) }));
        return (
          <Pinned.Provider value={{ week }}>
            <Heading title="Unobserved consumers" lead="Readers that the query logs show and declared lineage does not.">
              <Select
                label="Owner of the data"
                param="owner"
                options={[["", "Everybody's data"], ...owners.map((name): [string, string] => [name, name])]}
              />
              <Weeks report={report} />
              {declared ? (
                <Share
                  file="declared"
                  sheets={[sheet("declared", ["name", "reads", "owner", "author", "recordedAt"], declarations)]}
                  json={declarations}
                />
              ) : (
                <Share
                  file={`unobserved-${week}`}
                  sheets={[sheet("readers", headings, rows)]}
                  json={async () => ({ ...report, owner: about.owner, filter, findings: await everything(findings) })}
                />
              )}
            </Heading>
            <Totals totals={report.totals} />
            <Card
              title="Readers"
              note={!declared && (report.baseline ? "The logs show nothing earlier, so all count as new" : "Most important first")}
              tools={<Tabs label="Which readers" param="show" options={tabs} />}
            >
              {declared ? (
                <Declarations />
              ) : (
                <Paged name="readers" pager={findings} inputs={[about, filter]} empty={<Empty title="None was seen in this period" />}>
                  {(items) => <Table rows={items} rowKey={(finding) => finding.id} columns={findingColumns(report.timeZone)} />}
                </Paged>
              )}
              <div class="advice">
                <Coverage coverage={report.coverage} />
              </div>
            </Card>
            <div class="wide-narrow">
              <Trend trend={report.trend} timeZone={report.timeZone} />
              <Teams teams={report.teams} />
            </div>
          </Pinned.Provider>
        );
      }}
    </Loaded>
  );
}

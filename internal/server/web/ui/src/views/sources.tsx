import { everything, queryPager } from "../api/client";
import { SourcesDocument, type SourcesQuery, TwinsDocument, type TwinsQuery, UnparsedDocument, type UnparsedQuery } from "../api/generated";
import { useQuery } from "../api/hooks";
import { Badge, Banner, Card, Heading } from "../components/layout";
import { Share } from "../components/share";
import { Loaded, Paged } from "../components/states";
import { type Columns, numeric, Table } from "../components/table";
import { When } from "../components/text";
import { sheet } from "../lib/download";
import { count, day, dayLength, number, span } from "../lib/format";
import { datasetHref, type Named } from "../lib/route";
import { Calendar } from "./calendar";
import { StateCoverage } from "./settle";
import { Welcome } from "./welcome";

type Status = SourcesQuery["status"];

const unparsed = queryPager(UnparsedDocument, {}, ({ status }) => status.unparsedStatements);
const twins = queryPager(TwinsDocument, {}, ({ status }) => status.twins);

const headings = [
  "name",
  "kind",
  "warehouse",
  "lastAttempt",
  "lastSuccess",
  "lastError",
  "newestRecord",
  "stored",
  "duplicate",
  "skipped",
  "rejected",
  "notes",
] as const;

function problemsOf({ sources, warehouses, unparsedStatements, twins }: Status): string[] {
  const problems: string[] = [];
  if (warehouses.length === 0) problems.push("No query logs have been read, so no column can be called unused.");
  for (const { name, lastError, rejected } of sources) {
    if (lastError) problems.push(`${name} failed: ${lastError}`);
    if (rejected > 0) problems.push(`${name} gave ${count(rejected, "record")} that could not be read.`);
  }
  for (const { namespace, holes, covered } of warehouses) {
    const end = covered.at(-1)?.until;
    const hole = holes.at(-1);
    if (!end) problems.push(`The logs of ${namespace} cover no time in full.`);
    else if (Date.parse(end) < Date.now() - dayLength) problems.push(`The logs of ${namespace} end on ${day(end)}.`);
    if (hole) problems.push(`The logs of ${namespace} have ${count(holes.length, "hole")}. The newest is ${span(hole)}.`);
  }
  if (unparsedStatements.totalCount > 0) problems.push(`${count(unparsedStatements.totalCount, "statement")} could not be analysed.`);
  if (twins.totalCount > 0) problems.push(`${count(twins.totalCount, "pair")} of names may be one dataset.`);
  return problems;
}

function Health({ source }: { source: Status["sources"][number] }) {
  if (source.lastError) return <Badge tone="bad">Failing</Badge>;
  if (source.rejected > 0) return <Badge tone="warn">Partly rejected</Badge>;
  return source.lastAttempt ? <Badge tone="good">Read</Badge> : <Badge>Not tried yet</Badge>;
}

const sourceColumns: Columns<Status["sources"][number]> = {
  Source: ({ name, kind, warehouse, notes }) => (
    <>
      <b>{name}</b> <span class="muted">{[!name.endsWith(kind) && kind, warehouse].filter(Boolean).join(" · ")}</span>
      {notes.length > 0 && (
        <details>
          <summary>{count(notes.length, "note")}</summary>
          <pre>{notes.join("\n")}</pre>
        </details>
      )}
    </>
  ),
  State: (source) => <Health source={source} />,
  "Last read": (source) => <When time={source.lastSuccess} />,
  "Newest record": (source) => <When time={source.newestRecord} />,
  Stored: numeric((source) => number(source.stored)),
  Duplicate: numeric((source) => number(source.duplicate)),
  Skipped: numeric((source) => number(source.skipped)),
  Rejected: numeric((source) => number(source.rejected)),
};

const unparsedColumns: Columns<UnparsedQuery["status"]["unparsedStatements"]["nodes"][number]> = {
  Statement: ({ sql }) => <pre>{sql}</pre>,
  Reason: ({ reason, namespace }) => (
    <>
      {reason}
      <small>{namespace}</small>
    </>
  ),
  Runs: numeric(({ queryCount }) => number(queryCount)),
};

function Unparsed() {
  return (
    <Card title="Statements that could not be analysed" note="What they mention counts as possibly read">
      <Paged name="unparsed" pager={unparsed} inputs={null} size={10} empty={null}>
        {(statements) => <Table rows={statements} rowKey={(row) => row.namespace + row.sql + row.reason} columns={unparsedColumns} />}
      </Paged>
    </Card>
  );
}

const twinCell = (twin: Named) => (
  <>
    <a href={datasetHref(twin)}>{twin.name}</a>
    <small>{twin.namespace}</small>
  </>
);

const twinColumns: Columns<TwinsQuery["status"]["twins"]["nodes"][number]> = {
  "One name": (pair) => twinCell(pair.dataset),
  "The other": (pair) => twinCell(pair.other),
  "To join them": (pair) => <pre>{pair.alias}</pre>,
};

function Twins() {
  return (
    <Card title="Names that may be one dataset" note="They stay apart until the configuration joins them">
      <Paged name="twins" pager={twins} inputs={null} size={10} empty={null}>
        {(pairs) => <Table rows={pairs} rowKey={(pair) => pair.alias} columns={twinColumns} />}
      </Paged>
    </Card>
  );
}

export function SourcesView() {
  const answer = useQuery(SourcesDocument, {});
  return (
    <Loaded answer={answer}>
      {({ status }) => {
        if (status.sources.length === 0 && status.warehouses.length === 0) return <Welcome onFilled={answer.reload} />;
        const problems = problemsOf(status);
        const rows = () => status.sources.map((source) => ({ ...source, notes: source.notes.join("\n") }));
        return (
          <>
            <Heading title="Sources" lead="What has been read, which days the logs cover, and what is wrong.">
              <Share
                file="sources"
                sheets={[sheet("sources", headings, rows)]}
                json={async () => ({ ...status, unparsedStatements: await everything(unparsed), twins: await everything(twins) })}
              />
            </Heading>
            {problems.length > 0 ? (
              <Banner tone="warn" icon="warning" title={`${count(problems.length, "thing")} to look at`}>
                <ul>
                  {problems.map((problem) => (
                    <li key={problem}>{problem}</li>
                  ))}
                </ul>
              </Banner>
            ) : (
              <Banner tone="good" icon="check" title="Nothing to mend">
                <p>No source is failing, the logs have no holes, and every statement was analysed.</p>
              </Banner>
            )}
            {status.warehouses.map(({ namespace, executions, daysCovered, covered }) => (
              <Card
                key={namespace}
                title={namespace}
                note={`${count(executions, "statement")} · ${count(daysCovered, "day")} covered`}
                tools={
                  <>
                    <StateCoverage namespace={namespace} />
                    <StateCoverage namespace={namespace} withdraw />
                  </>
                }
              >
                <Calendar covered={covered} />
              </Card>
            ))}
            <Card title="Records read">
              <Table rows={status.sources} rowKey={(source) => source.name} columns={sourceColumns} />
            </Card>
            {status.unparsedStatements.totalCount > 0 && <Unparsed />}
            {status.twins.totalCount > 0 && <Twins />}
          </>
        );
      }}
    </Loaded>
  );
}

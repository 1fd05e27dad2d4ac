import { ask, everything, type PageRequest } from "../api/client";
import { SourcesDocument, type SourcesQuery, TwinsDocument, UnparsedDocument } from "../api/generated";
import { useQuery } from "../api/hooks";
import { Badge, Banner, Card, Heading, Table } from "../components/layout";
import { Share } from "../components/share";
import { Loaded, Paged } from "../components/states";
import { When } from "../components/text";
import { sheet } from "../lib/download";
import { count, day, dayLength, number, span } from "../lib/format";
import { datasetHref } from "../lib/route";
import { Calendar } from "./calendar";
import { StateCoverage } from "./settle";
import { Welcome } from "./welcome";

type Status = SourcesQuery["status"];

const unparsed = async (page: PageRequest) => (await ask(UnparsedDocument, page)).status.unparsedStatements;
const twins = async (page: PageRequest) => (await ask(TwinsDocument, page)).status.twins;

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

function SourceTable({ sources }: Pick<Status, "sources">) {
  return (
    <Table headings={["Source", "State", "Last read", "Newest record", "#Stored", "#Duplicate", "#Skipped", "#Rejected"]}>
      {sources.map((source) => (
        <tr key={source.name}>
          <td>
            <b>{source.name}</b>{" "}
            <span class="muted">{[!source.name.endsWith(source.kind) && source.kind, source.warehouse].filter(Boolean).join(" · ")}</span>
            {source.notes.length > 0 && (
              <details>
                <summary>{count(source.notes.length, "note")}</summary>
                <pre>{source.notes.join("\n")}</pre>
              </details>
            )}
          </td>
          <td>
            <Health source={source} />
          </td>
          <td>
            <When time={source.lastSuccess} />
          </td>
          <td>
            <When time={source.newestRecord} />
          </td>
          <td class="number">{number(source.stored)}</td>
          <td class="number">{number(source.duplicate)}</td>
          <td class="number">{number(source.skipped)}</td>
          <td class="number">{number(source.rejected)}</td>
        </tr>
      ))}
    </Table>
  );
}

function Unparsed() {
  return (
    <Card title="Statements that could not be analysed" note="What they mention counts as possibly read">
      <Paged name="unparsed" pager={unparsed} inputs={null} size={10} empty={null}>
        {(statements) => (
          <Table headings={["Statement", "Reason", "#Runs"]}>
            {statements.map((statement) => (
              <tr key={statement.namespace + statement.sql + statement.reason}>
                <td>
                  <pre>{statement.sql}</pre>
                </td>
                <td>
                  {statement.reason}
                  <small>{statement.namespace}</small>
                </td>
                <td class="number">{number(statement.queryCount)}</td>
              </tr>
            ))}
          </Table>
        )}
      </Paged>
    </Card>
  );
}

function Twins() {
  return (
    <Card title="Names that may be one dataset" note="They stay apart until the configuration joins them">
      <Paged name="twins" pager={twins} inputs={null} size={10} empty={null}>
        {(pairs) => (
          <Table headings={["One name", "The other", "To join them"]}>
            {pairs.map(({ dataset, other, alias }) => (
              <tr key={alias}>
                {[dataset, other].map((twin) => (
                  <td key={twin.namespace + twin.name}>
                    <a href={datasetHref(twin)}>{twin.name}</a>
                    <small>{twin.namespace}</small>
                  </td>
                ))}
                <td>
                  <pre>{alias}</pre>
                </td>
              </tr>
            ))}
          </Table>
        )}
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
        return (
          <>
            <Heading title="Sources" lead="What has been read, which days the logs cover, and what is wrong.">
              <Share
                file="sources"
                sheets={[
                  sheet("sources", [...headings], () => status.sources.map((source) => ({ ...source, notes: source.notes.join("\n") }))),
                ]}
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
              <SourceTable sources={status.sources} />
            </Card>
            {status.unparsedStatements.totalCount > 0 && <Unparsed />}
            {status.twins.totalCount > 0 && <Twins />}
          </>
        );
      }}
    </Loaded>
  );
}

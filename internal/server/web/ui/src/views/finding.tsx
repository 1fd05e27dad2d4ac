// One unobserved reader: what is known of it, and what a person can record about it.
import { ask } from "../api/client";
import { AcknowledgeDocument, DeclareDocument, type FindingFragment, WithdrawAcknowledgementDocument } from "../api/generated";
import { AuthorField } from "../components/caller";
import { ChoiceField, DayField, Field, TextField } from "../components/form";
import { Badge, Facts } from "../components/layout";
import { NodeName } from "../components/node";
import { Action, Panel } from "../components/panel";
import { actions, type Columns, muted, numeric } from "../components/table";
import { ExternalLink, Owners, ownersInFull } from "../components/text";
import { day, dayIn, number, splitName, words } from "../lib/format";
import { datasetHref, oneOf, type Params, readerHref } from "../lib/route";
import { unobservedReasons } from "../lib/vocabulary";
import { instant } from "../lib/window";

interface Props {
  finding: FindingFragment;
}

const declarable = { APPLICATION: "Application", DASHBOARD: "Dashboard", JOB: "Job" };

function Details({ finding }: Props) {
  const { acknowledgement, principal, workload } = finding;
  return (
    <>
      <p>
        {unobservedReasons[finding.reason]} <ExternalLink url={workload.url} />
      </p>
      <Facts
        facts={{
          Account: <a href={readerHref(principal.id)}>{principal.name}</a>,
          "Whom to ask": ownersInFull(finding.ask),
          "Data owners": ownersInFull(finding.dataOwners),
          Seen: `${day(finding.firstSeen)} – ${day(finding.lastSeen)}`,
          "Next expected": finding.nextExpected && day(finding.nextExpected),
          Acknowledged:
            acknowledgement &&
            `${acknowledgement.note} (${[acknowledgement.author, `until ${day(acknowledgement.expires)}`].filter(Boolean).join(", ")})`,
          Reads: finding.datasets.map((read) => (
            <p key={read.namespace + read.name}>
              <a href={datasetHref(read)}>{read.name}</a>
              <small>{read.columns?.join(", ") ?? "The logs do not say which columns."}</small>
            </p>
          )),
        }}
      />
      {finding.sampleSql && (
        <>
          <h3>Its commonest statement</h3>
          <pre>{finding.sampleSql}</pre>
        </>
      )}
      <h3>To declare it in the configuration</h3>
      <pre>{finding.declaration}</pre>
    </>
  );
}

function Acknowledge({ finding: { id, workload } }: Props) {
  async function record({ note = "", expires = "", author }: Params) {
    await ask(AcknowledgeDocument, { finding: id, note, expires: instant(expires), author });
    return `${workload.name} is acknowledged until ${day(expires)}.`;
  }
  return (
    <Action name={`acknowledge.${id}`} label="Acknowledge" title={`Acknowledge ${workload.name}`} submit="Acknowledge" record={record}>
      <p class="muted">It stays unobserved, and leaves the headlines until the date.</p>
      <TextField label="Note" name="note" hint="Why no reminder is wanted" />
      <div class="fields">
        <DayField label="Until" name="expires" value={90} />
        <AuthorField />
      </div>
    </Action>
  );
}

function Withdraw({ finding: { id, workload, acknowledgement } }: Props) {
  const record = () => ask(WithdrawAcknowledgementDocument, { finding: id }).then(() => `${workload.name} is no longer acknowledged.`);
  return (
    <Action
      name={`withdraw.${id}`}
      label="Withdraw"
      title={`Withdraw ${workload.name}`}
      submit="Withdraw the acknowledgement"
      record={record}
    >
      <p>{acknowledgement?.note}</p>
    </Action>
  );
}

function Declare({ finding }: Props) {
  const { workload, principal, exports, declarationName, declarationReads: datasets } = finding;
  const isReader = workload.kind === "READER";
  async function record({ name = "", kind, owner, contact, tier, author }: Params) {
    const reads = datasets.map(({ name, namespace, columns }) => ({ dataset: name, namespace, columns }));
    const identity = isReader
      ? {
          kind: oneOf(kind, declarable),
          owner,
          contact,
          tier: tier ? Number(tier) : null,
          exports,
          url: workload.url,
          match: [{ principal: principal.name, reader: workload.id }],
        }
      : { extends: workload.id };
    await ask(DeclareDocument, { consumer: { name, reads, ...identity }, author });
    return `${name} is declared, and its reads are now accounted for.`;
  }
  return (
    <Action name={`declare.${finding.id}`} label="Declare" title={`Declare ${workload.name}`} submit="Declare" record={record}>
      <p class="muted">
        {isReader ? "It becomes a known consumer of" : "It is declared already, and this adds"}{" "}
        {datasets.map((read) => read.name).join(", ")}.
      </p>
      <TextField label="Name" name="name" value={declarationName} />
      {isReader && (
        <>
          <div class="fields">
            <ChoiceField label="Kind" name="kind" options={declarable} value={workload.url ? "DASHBOARD" : "APPLICATION"} />
            <Field label="Tier, from 1, the highest (optional)">
              <input name="tier" type="number" min={1} />
            </Field>
          </div>
          <div class="fields">
            <TextField label="Owner" name="owner" />
            <TextField label="Owner's address or channel" name="contact" optional />
          </div>
        </>
      )}
      <AuthorField />
    </Action>
  );
}

const shownReads = 2;

export const findingColumns = (timeZone: string): Columns<FindingFragment> => ({
  Reader: (finding) => (
    <>
      <div class="row">
        <Panel side name={finding.id} title={finding.workload.name} label={<NodeName node={finding.workload} />}>
          <Details finding={finding} />
        </Panel>
        {finding.state !== "CONTINUING" && <Badge tone={finding.state === "NEW" ? "accent" : "neutral"}>{words(finding.state)}</Badge>}
        {finding.exports && <Badge tone="unseen">Exports</Badge>}
        {finding.tier === 1 && <Badge>Tier 1</Badge>}
      </div>
      {finding.acknowledgement && (
        <small>
          Acknowledged until {day(finding.acknowledgement.expires)}: {finding.acknowledgement.note}
        </small>
      )}
    </>
  ),
  Reads: ({ datasets }) => (
    <div class="row">
      {datasets.slice(0, shownReads).map((read) => (
        <a key={read.namespace + read.name} href={datasetHref(read)} title={read.name}>
          {splitName(read.name)[1]}
        </a>
      ))}
      {datasets.length > shownReads && <span class="muted">+{number(datasets.length - shownReads)}</span>}
    </div>
  ),
  "Data owners": (finding) => <Owners owners={finding.dataOwners} />,
  Rhythm: (finding) => words(finding.rhythm),
  Queries: numeric((finding) => number(finding.queryCount)),
  "Last seen": muted(({ lastSeen }) => <time dateTime={lastSeen}>{day(dayIn(lastSeen, timeZone))}</time>),
  ...actions((finding) => (
    <>
      {finding.acknowledgement ? <Withdraw finding={finding} /> : <Acknowledge finding={finding} />}
      <Declare finding={finding} />
    </>
  )),
});

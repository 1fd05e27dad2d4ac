// What keeps a verdict unknown, and what a person can record to settle it.
import { ask, queryPager } from "../api/client";
import {
  CoveredDocument,
  type DoubtPageFragment,
  DoubtsDocument,
  SettleDocument,
  type SettleInput,
  StateCoverageDocument,
  type VerdictFragment,
  WithdrawCoverageDocument,
  WithdrawSettlementDocument,
} from "../api/generated";
import { useQuery } from "../api/hooks";
import { AuthorField } from "../components/caller";
import { DayField, TextField } from "../components/form";
import { Badge, Card } from "../components/layout";
import { Action } from "../components/panel";
import { Loaded, Paged } from "../components/states";
import { actions, type Columns, muted, numeric, Table } from "../components/table";
import { numberOrNone } from "../components/text";
import { day, dayLength, isoDay, sentence, words } from "../lib/format";
import type { Named, Params } from "../lib/route";
import { instant, type TimeWindow } from "../lib/window";

type Doubt = DoubtPageFragment["doubts"]["nodes"][number];

async function settle(claim: Partial<SettleInput>, { note = "", expires = "", author }: Params): Promise<string> {
  const answer = await ask(SettleDocument, { input: { ...claim, note, expires: instant(expires), author } });
  return `It is settled that ${answer.settle.claim}, until ${day(expires)}.`;
}

const howYouKnow = (
  <>
    <TextField label="How you know" name="note" />
    <div class="fields">
      <DayField label="Open again on" name="expires" value={90} />
      <AuthorField />
    </div>
  </>
);

export function SettleConsumer({
  consumer,
  subject,
  window,
}: {
  consumer: { id: string; name: string };
  subject: Named;
  window: TimeWindow;
}) {
  const record = (values: Params) => settle({ consumer: consumer.id, unused: subject.name, namespace: subject.namespace, window }, values);
  return (
    <Action name={`settle.${consumer.id}`} label="Settle…" title={`Settle ${consumer.name}`} submit="It does not use this" record={record}>
      <p class="muted">The evidence does not show whether it uses {subject.name}. If you have found that it does not, say so.</p>
      {howYouKnow}
    </Action>
  );
}

function SettleDoubt({ doubt }: { doubt: Doubt }) {
  const record = (values: Params) => settle({ doubt: doubt.id, reads: values.reads?.split(/\s*,\s*/).filter(Boolean) ?? [] }, values);
  return (
    <Action name={`settle.${doubt.id}`} label="Settle…" title="Settle a doubt" submit="Settle" record={record}>
      <p class="muted">{sentence(doubt.detail)}</p>
      <TextField
        label="All the tables or columns that it reads"
        name="reads"
        hint="Parted by commas. Leave it empty if there is none"
        optional
      />
      {howYouKnow}
    </Action>
  );
}

const doubtColumns: Columns<Doubt> = {
  Doubt: (doubt) => (
    <>
      <Badge tone="warn">{words(doubt.code)}</Badge> {sentence(doubt.detail)}
      {doubt.sql && <pre>{doubt.sql}</pre>}
    </>
  ),
  "It can reach": muted((doubt) => doubt.scope),
  Runs: numeric((doubt) => numberOrNone(doubt.queryCount)),
  ...actions((doubt) => <SettleDoubt doubt={doubt} />),
};

export function Doubts({ id, window, impact }: { id: string; window: TimeWindow; impact: VerdictFragment }) {
  const pager = queryPager(DoubtsDocument, { id, window }, ({ node }) => (node && "impact" in node ? node.impact.doubts : null));
  if (impact.doubts.totalCount === 0) return null;
  return (
    <Card title="Doubts" note="Each may hide a use, until somebody finds out what it reads">
      <Paged name="doubts" pager={pager} inputs={[id, window]} size={5} empty={null}>
        {(doubts) => <Table rows={doubts} rowKey={(doubt) => doubt.id} columns={doubtColumns} />}
      </Paged>
    </Card>
  );
}

/** It offers the newest days that the logs really have, since a careless click on more would vouch for time that nobody has seen. */
function Days({ namespace, assumed }: { namespace: string; assumed: boolean }) {
  return (
    <Loaded answer={useQuery(CoveredDocument, {})}>
      {({ status }) => {
        const span = status.warehouses
          .find((warehouse) => warehouse.namespace === namespace)
          ?.covered.findLast((span) => span.assumed === assumed);
        return (
          <div class="fields">
            <DayField label="First day" name="first" value={span ? isoDay(span.since) : ""} />
            <DayField label="Last day" name="last" value={span ? isoDay(Date.parse(span.until) - 1) : ""} />
          </div>
        );
      }}
    </Loaded>
  );
}

/** With `withdraw`, it takes back what was stated. */
export function StateCoverage({ namespace, withdraw }: { namespace: string; withdraw?: boolean }) {
  async function record({ first = "", last = "", database, note, author }: Params) {
    const spans = [{ since: instant(first), until: instant(Math.min(Date.parse(last) + dayLength, Date.now() - 60_000)) }];
    const input = { namespace, database, spans, note, author };
    await (withdraw ? ask(WithdrawCoverageDocument, { input }) : ask(StateCoverageDocument, { input }));
    return `The logs of ${namespace} are ${withdraw ? "no longer " : ""}stated to be whole from ${day(first)} to ${day(last)}.`;
  }
  const verb = withdraw ? "Withdraw coverage" : "State coverage";
  return (
    <Action name={`${verb} ${namespace}`} label={`${verb}…`} title={`${verb} of ${namespace}`} submit={verb} record={record}>
      <p class="muted">
        {withdraw
          ? "This takes back what was stated of these days. Time that was pulled stays covered."
          : "You vouch that the ingested logs hold every statement of these days. A column that they do not show may then be dropped on your word."}
      </p>
      <Days namespace={namespace} assumed={!withdraw} />
      <TextField label="Only this database" name="database" optional />
      <TextField label="Note" name="note" optional />
      <AuthorField />
    </Action>
  );
}

/** What somebody has settled, and the way to take it back. */
export function Settlement({ id, claim, note, author, expires }: VerdictFragment["restsOn"][number]) {
  const record = ({ author }: Params) => ask(WithdrawSettlementDocument, { id, author }).then(() => "The question is open again.");
  return (
    <div class="row small">
      <span class="muted">
        {author ?? "Somebody"} has settled that {claim}, until {day(expires)}: {note}
      </span>
      <Action name={`unsettle.${id}`} label="Withdraw…" title="Withdraw a settlement" submit="Withdraw" record={record}>
        <p class="muted">It is then no longer settled that {claim}.</p>
        <AuthorField />
      </Action>
    </div>
  );
}

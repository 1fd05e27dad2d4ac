import { ask, everything, listPager, type PageRequest, queryPager } from "../api/client";
import { DeclarationsDocument, WithdrawConsumerDocument } from "../api/generated";
import { AuthorField } from "../components/caller";
import { Empty } from "../components/layout";
import { Action } from "../components/panel";
import { Paged } from "../components/states";
import { actions, type Columns, muted, Table } from "../components/table";
import { none, When } from "../components/text";
import type { Params } from "../lib/route";

/** The journal has the newest first, and an entry with no body withdraws the earlier ones. */
export async function declarations() {
  const entries = await everything(queryPager(DeclarationsDocument, {}, (data) => data.journal));
  const newest = new Map(entries.toReversed().map((entry) => [entry.subject, entry]));
  return [...newest.values()].reverse().flatMap(({ subject, body, ...entry }) => {
    const { owner, reads }: { owner?: string; reads?: { dataset: string }[] } = JSON.parse(body ?? "{}");
    return body ? [{ name: subject, owner, reads: reads?.map((read) => read.dataset).join(", "), ...entry }] : [];
  });
}

const pager = async (page: PageRequest) => listPager(await declarations())(page);

function Withdraw({ name }: { name: string }) {
  const record = ({ author }: Params) => ask(WithdrawConsumerDocument, { name, author }).then(() => `${name} is no longer declared.`);
  return (
    <Action name={`withdraw.${name}`} label="Withdraw" title={`Withdraw ${name}`} submit="Withdraw the declaration" record={record}>
      <p class="muted">What it goes on reading is then unobserved again.</p>
      <AuthorField />
    </Action>
  );
}

const columns: Columns<Awaited<ReturnType<typeof declarations>>[number]> = {
  Consumer: ({ name }) => <b>{name}</b>,
  Reads: muted(({ reads }) => reads ?? none),
  Owner: ({ owner }) => owner ?? none,
  "Declared by": ({ author }) => author ?? none,
  When: muted(({ recordedAt }) => <When time={recordedAt} />),
  ...actions(({ name }) => <Withdraw name={name} />),
};

export function Declarations() {
  const empty = <Empty title="Nothing has been declared here">Consumers in the configuration are changed there.</Empty>;
  return (
    <Paged name="declared" pager={pager} inputs={null} empty={empty}>
      {(declared) => <Table rows={declared} rowKey={({ name }) => name} columns={columns} />}
    </Paged>
  );
}

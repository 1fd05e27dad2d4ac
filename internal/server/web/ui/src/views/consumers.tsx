import { everything, queryPager } from "../api/client";
import {
  type ConsumerFilter,
  type ConsumerFragment,
  type ConsumerGrouping,
  ConsumerGroupsDocument,
  type ConsumerOrder,
  ConsumersDocument,
  type GroupsFragment,
  type VerdictFragment,
} from "../api/generated";
import { ConsumerCell, consumerHeadings, consumerRow } from "../components/consumer";
import { Fold, Input, Select, Tabs } from "../components/controls";
import { Badge, Card, Empty } from "../components/layout";
import { gapsCell } from "../components/share";
import { Paged } from "../components/states";
import { type Columns, muted, numeric, Table } from "../components/table";
import { none, numberOrNone, Owners, When } from "../components/text";
import { type Sheet, sheet } from "../lib/download";
import { count, number, words } from "../lib/format";
import { type Named, oneOf, type Params } from "../lib/route";
import { certainties, kinds, reaches, usesInWords } from "../lib/vocabulary";
import { type TimeWindow, windowOf } from "../lib/window";
import { SettleConsumer } from "./settle";
import { totalOf } from "./verdict";

/** More consumers than this open in groups. */
const mostListed = 100;

const subsets = { unobserved: { unobserved: true }, exports: { exports: true }, upkeep: { upkeep: true } } satisfies Record<
  string,
  ConsumerFilter
>;
const orders = {
  NAME: "By name",
  DEPTH: "Nearest first",
  QUERY_COUNT: "Most queries first",
  LAST_SEEN: "Last seen first",
  TIER: "By tier",
};
const groupings = { KIND: "Group by kind", OWNER: "Group by owner", DEPTH: "Group by depth", TOOL: "Group by tool", TIER: "Group by tier" };

interface Question {
  id: string;
  window: TimeWindow;
  filter: ConsumerFilter;
  order: ConsumerOrder;
}

export function questionOf(id: string, params: Params): Question {
  const kind = oneOf(params.kind, kinds);
  const subset = oneOf(params.only, subsets);
  return {
    id,
    window: windowOf(params),
    order: oneOf(params.order, orders) ?? "IMPORTANCE",
    filter: {
      kinds: kind && [kind],
      certainty: oneOf(params.certainty, certainties),
      reach: oneOf(params.reach, reaches),
      nameContains: params.named?.trim() || undefined,
      ...(subset && subsets[subset]),
    },
  };
}

export const consumersOf = (question: Question) =>
  queryPager(ConsumersDocument, question, ({ node }) => (node && "impact" in node ? node.impact.consumers : null));

export function consumerSheet(question: Question, { coverage }: VerdictFragment): Sheet {
  const rows = async () =>
    (await everything(consumersOf(question))).map((consumer) => ({ ...consumerRow(consumer), gaps: gapsCell(coverage) }));
  return sheet("consumers", [...consumerHeadings, "gaps"], rows);
}

const noMatch = <Empty title="No consumer passes these filters" />;

function List({ question, subject, name }: { question: Question; subject: Named; name: string }) {
  const columns: Columns<ConsumerFragment> = {
    Consumer: (consumer) => (
      <div class="row small">
        <ConsumerCell consumer={consumer} list={name} />
        {consumer.certainty === "POSSIBLE" && !consumer.upkeep && consumer.entity.kind !== "DATASET" && (
          <SettleConsumer consumer={consumer.entity} subject={subject} window={question.window} />
        )}
      </div>
    ),
    Reach: (consumer) => reaches[consumer.reach],
    "Used as": muted((consumer) => usesInWords(consumer.uses) || none),
    Depth: numeric((consumer) => consumer.depth),
    Owners: (consumer) => <Owners owners={consumer.entity.owners} />,
    Rhythm: (consumer) => (consumer.rhythm ? words(consumer.rhythm) : none),
    Queries: numeric((consumer) => numberOrNone(consumer.queryCount)),
    "Last seen": muted((consumer) => <When time={consumer.lastSeen} />),
  };
  return (
    <Paged name={name} pager={consumersOf(question)} inputs={question} empty={noMatch}>
      {(consumers) => <Table rows={consumers} rowKey={(consumer) => consumer.entity.id} columns={columns} />}
    </Paged>
  );
}

function groupName(by: ConsumerGrouping, key: string | null): string {
  if (key === null) return `No ${by.toLowerCase()}`;
  const kind = by === "KIND" && oneOf(key, kinds);
  if (kind) return kinds[kind];
  return by === "DEPTH" || by === "TIER" ? `${words(by)} ${key}` : key;
}

interface GroupsProps {
  question: Question;
  subject: Named;
  by: ConsumerGrouping;
}

function Group({ question, subject, by, group }: GroupsProps & { group: GroupsFragment["nodes"][number] }) {
  const possible = group.totalCount - group.certainCount - group.upkeepCount;
  const name = `group-${group.key ?? ""}`;
  const summary = (
    <>
      <b>{groupName(by, group.key)}</b>
      <Badge>{number(group.totalCount)}</Badge>
      {group.unobservedCount > 0 && <Badge tone="unseen">{number(group.unobservedCount)} unobserved</Badge>}
      {possible > 0 && <Badge tone="warn">{number(possible)} possible</Badge>}
      {group.upkeepCount > 0 && <Badge>{number(group.upkeepCount)} upkeep</Badge>}
      <span class="push">{group.queryCount > 0 && count(group.queryCount, "query", "queries")}</span>
    </>
  );
  return (
    <Fold name={name} class="group" summary={summary}>
      <List name={name} subject={subject} question={{ ...question, filter: { ...question.filter, group: { by, key: group.key } } }} />
    </Fold>
  );
}

function Groups({ question, subject, by, allByKind }: GroupsProps & { allByKind: GroupsFragment }) {
  const { id, window, filter } = question;
  const asked = queryPager(ConsumerGroupsDocument, { id, window, filter, by }, ({ node }) =>
    node && "impact" in node ? node.impact.consumerGroups : null,
  );
  // A crowded column opens on these, and they came with its verdict.
  const pager = by === "KIND" && Object.values(filter).every((value) => value === undefined) ? async () => allByKind : asked;
  return (
    <Paged key={by} name="groups" pager={pager} inputs={[id, window, filter, allByKind]} empty={noMatch}>
      {(groups) => groups.map((group) => <Group key={group.key ?? ""} question={question} subject={subject} by={by} group={group} />)}
    </Paged>
  );
}

export function Consumers({ id, subject, impact, params }: { id: string; subject: Named; impact: VerdictFragment; params: Params }) {
  const total = totalOf(impact);
  if (total === 0) {
    return (
      <Card title="Consumers">
        <Empty title="No consumer was seen in this window">The verdict above says whether one could have been missed.</Empty>
      </Card>
    );
  }
  const question = questionOf(id, params);
  const group = params.group ?? (total > mostListed ? "KIND" : "none");
  const by = oneOf(group, groupings);
  return (
    <Card
      title="Consumers"
      note={`${number(total)} in all. Choose one for its path and evidence.`}
      tools={
        <Tabs
          label="Which consumers"
          param="only"
          options={{ "": "All", unobserved: "Unobserved", exports: "Exports", upkeep: "Upkeep" }}
        />
      }
    >
      <div class="row filters">
        <Input label="Filter by name" param="named" />
        <Select label="Kind" param="kind" options={{ "": "Any kind", ...kinds }} />
        <Select label="Certainty" param="certainty" options={{ "": "Any certainty", ...certainties }} />
        <Select label="Reach" param="reach" options={{ "": "Values or rows", ...reaches }} />
        <span class="push" />
        <Select label="Grouping" param="group" fallback={group} options={{ none: "No groups", ...groupings }} />
        <Select label="Order" param="order" options={{ "": "Most important first", ...orders }} />
      </div>
      {by ? (
        <Groups question={question} subject={subject} by={by} allByKind={impact.kinds} />
      ) : (
        <List name="consumers" question={question} subject={subject} />
      )}
    </Card>
  );
}

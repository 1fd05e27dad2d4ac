// A dataset's columns, and which of them can go.
import { ask, listPager } from "../api/client";
import { type DatasetQuery, MustChangeEachDocument } from "../api/generated";
import { useAnswer } from "../api/hooks";
import { Meter } from "../components/bars";
import { Input, Tabs } from "../components/controls";
import { Icon } from "../components/icon";
import { Badge, Card, Empty } from "../components/layout";
import { describe } from "../components/node";
import { gapsCell } from "../components/share";
import { Paged } from "../components/states";
import { type Columns, muted, numeric, Table } from "../components/table";
import { Clipped, none, numberOrNone, When } from "../components/text";
import { type Sheet, sheet } from "../lib/download";
import { count, day, number } from "../lib/format";
import { columnHref, oneOf, type Params } from "../lib/route";
import { verdicts } from "../lib/vocabulary";
import { type TimeWindow, windowOf } from "../lib/window";

export type Dataset = NonNullable<DatasetQuery["dataset"]>;
type Usage = Dataset["columnUsage"][number];

const consumerCount = (usage: Usage): number => usage.certainConsumers + usage.possibleConsumers + usage.upkeepConsumers;

/** What each heading sorts by. A first press puts the easiest to drop on top. */
const sortKeys: Record<string, (usage: Usage) => string | number> = {
  Column: (usage) => usage.column.name.toLowerCase(),
  Verdict: (usage) => ["NO_USE_SEEN", "UNKNOWN", "IN_USE"].indexOf(usage.verdict),
  "Must change first": consumerCount,
  Unobserved: (usage) => usage.unobservedConsumers,
  Exports: (usage) => usage.exportingConsumers,
  "Direct queries": (usage) => usage.queryCount,
  "Last read": (usage) => usage.lastRead ?? "",
};

export function shownColumns({ columnUsage }: Dataset, { column = "", verdict, sort = "" }: Params): Usage[] {
  const wanted = oneOf(verdict, verdicts);
  const shown = columnUsage.filter(
    (usage) => (!wanted || usage.verdict === wanted) && usage.column.name.toLowerCase().includes(column.trim().toLowerCase()),
  );
  const heading = oneOf(sort.replace(/^-/, ""), sortKeys);
  const key = heading && sortKeys[heading];
  const sign = sort.startsWith("-") ? -1 : 1;
  return key ? shown.sort((a, b) => sign * (Number(key(a) > key(b)) - Number(key(a) < key(b)))) : shown;
}

const columnsPerRequest = 50;

/** This takes a walk for each column, so it is asked only of those that are shown and have any consumer. */
async function mustChange(shown: Usage[], window: TimeWindow, signal?: AbortSignal) {
  const ids = shown.filter((usage) => consumerCount(usage) > 0).map((usage) => usage.column.id);
  const nodes = [];
  for (let at = 0; at < ids.length; at += columnsPerRequest)
    nodes.push(...(await ask(MustChangeEachDocument, { ids: ids.slice(at, at + columnsPerRequest), window }, signal)).nodes);
  return new Map(nodes.flatMap((node) => (node.__typename === "Column" ? [[node.id, node.impact.mustChange]] : [])));
}

export function columnSheet(dataset: Dataset, params: Params): Sheet {
  async function rows() {
    const shown = shownColumns(dataset, params);
    const first = await mustChange(shown, windowOf(params));
    return shown.map(({ column, ...usage }) => ({
      column: column.fullName,
      type: column.type,
      ...usage,
      mustChange: first.get(column.id)?.totalCount ?? 0,
      removeOn: column.deprecation?.removeOn,
      gaps: gapsCell(dataset.impact.coverage),
    }));
  }
  const counts = [
    "certainConsumers",
    "possibleConsumers",
    "upkeepConsumers",
    "unobservedConsumers",
    "exportingConsumers",
    "queryCount",
  ] as const;
  return sheet("columns", ["column", "type", "verdict", ...counts, "lastRead", "removeOn", "reason", "mustChange", "gaps"], rows);
}

const verdictCell = ({ verdict, reason }: Usage) => (
  <>
    <Badge tone={verdicts[verdict].tone}>{verdicts[verdict].label}</Badge>
    <small title={reason}>{reason}</small>
  </>
);

function Rows({ shown, dataset, window }: { shown: Usage[]; dataset: Dataset; window: TimeWindow }) {
  const first = useAnswer((signal) => mustChange(shown, window, signal), [shown.map((usage) => usage.column.id), window]);
  const busiest = Math.max(...dataset.columnUsage.map((usage) => usage.queryCount));
  const addressOf = (column: Usage["column"]) => columnHref({ name: column.fullName, namespace: dataset.namespace });
  function mustChangeCell({ column }: Usage) {
    const { nodes = [], totalCount = 0 } = first.data?.get(column.id) ?? {};
    if (totalCount === 0)
      return <span class="muted">{first.error ? "Could not be loaded" : first.loading ? "…" : "Nothing that was seen"}</span>;
    return (
      <>
        {nodes.map(({ entity, requiredChange }) => (
          <a key={entity.id} href={describe(entity).href} title={requiredChange ?? undefined}>
            <Clipped name={entity.name} />
          </a>
        ))}
        {totalCount > nodes.length && (
          <a class="muted" href={addressOf(column)}>
            and {number(totalCount - nodes.length)} more
          </a>
        )}
      </>
    );
  }
  const columns: Columns<Usage> = {
    Column: ({ column }) => (
      <>
        <div class="row">
          <a class="entity" href={addressOf(column)}>
            <Icon name="column" />
            <bdi>{column.name}</bdi>
          </a>
          {column.dropped && <Badge tone="bad">Dropped</Badge>}
          {column.deprecation && (
            <Badge tone="warn" hint={column.deprecation.reason}>
              Deprecated: goes {day(column.deprecation.removeOn)}
            </Badge>
          )}
        </div>
        <small>{[column.type, column.description].filter(Boolean).join(" · ")}</small>
      </>
    ),
    Verdict: { class: "reason", cell: verdictCell },
    "Must change first": { class: "must-change", busy: first.loading, cell: mustChangeCell },
    Unobserved: numeric((usage) =>
      usage.unobservedConsumers > 0 ? <Badge tone="unseen">{number(usage.unobservedConsumers)}</Badge> : none,
    ),
    Exports: numeric((usage) => numberOrNone(usage.exportingConsumers)),
    "Direct queries": numeric((usage) => <Meter value={usage.queryCount} of={busiest} />),
    "Last read": muted((usage) => <When time={usage.lastRead} />),
  };
  return <Table rows={shown} rowKey={(usage) => usage.column.id} columns={columns} sorts />;
}

export function DatasetColumns({ dataset, params }: { dataset: Dataset; params: Params }) {
  const all = dataset.columnUsage;
  const shown = shownColumns(dataset, params);
  const tabs = Object.entries(verdicts).map(([verdict, { label }]): [string, string] => [
    verdict,
    `${label} ${number(all.filter((usage) => usage.verdict === verdict).length)}`,
  ]);
  const tools = (
    <>
      <Input label="Filter the columns" param="column" />
      <Tabs label="Which columns" param="verdict" options={[["", "All"], ...tabs]} />
    </>
  );
  const empty =
    all.length > 0 ? (
      <Empty title="No column passes these filters" />
    ) : (
      <Empty title="No column is known">Ingest its DDL, a dbt catalog, or an event with a schema.</Empty>
    );
  return (
    <Card title="Columns" note={count(all.length, "column")} tools={tools}>
      <Paged<Usage> name="columns" pager={listPager(shown)} inputs={shown} size={50} empty={empty}>
        {(page) => <Rows shown={page} dataset={dataset} window={windowOf(params)} />}
      </Paged>
    </Card>
  );
}

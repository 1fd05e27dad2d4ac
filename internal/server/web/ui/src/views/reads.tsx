import { ask, everything, queryPager } from "../api/client";
import { CoveredDocument, ReadsDocument } from "../api/generated";
import { useAnswer } from "../api/hooks";
import { type Bar, Bars, type Series } from "../components/bars";
import { Card, Empty } from "../components/layout";
import { Loaded } from "../components/states";
import { dayLength, number, shortDay, startOfDay } from "../lib/format";
import { hrefWith, type Params } from "../lib/route";
import { windowOf } from "../lib/window";
import { stateOfDay } from "./calendar";

const tones = ["accent", "teal", "violet", "pink"];
/** More account-days than this are loaded only when asked for. */
const mostUnasked = 10_000;

interface Read {
  day: string;
  principal: { name: string };
  queryCount: number;
  upkeep: boolean;
}

/** The busiest accounts get a colour each. The result gives each read's place among the series. */
function seriesOf(reads: Read[]): { series: Series[]; placeOf: (read: Read) => number } {
  const totals = new Map<string, number>();
  for (const { principal, queryCount, upkeep } of reads) {
    if (!upkeep) totals.set(principal.name, (totals.get(principal.name) ?? 0) + queryCount);
  }
  const busiest = [...totals]
    .sort((a, b) => b[1] - a[1])
    .slice(0, tones.length)
    .map(([name]) => name);
  const series = busiest.map((name, at) => ({ name, tone: tones[at] ?? "" }));
  if (totals.size > busiest.length) series.push({ name: `${number(totals.size - busiest.length)} more`, tone: "warn" });
  if (reads.some((read) => read.upkeep)) series.push({ name: "Upkeep", tone: "neutral" });
  const placeOf = ({ principal: { name }, upkeep }: Read) => {
    if (upkeep) return series.length - 1;
    return busiest.includes(name) ? busiest.indexOf(name) : busiest.length;
  };
  return { series, placeOf };
}

interface Props {
  id: string;
  namespace: string;
  span: { since: string; until: string };
  params: Params;
}

export function Reads({ id, namespace, span, params }: Props) {
  const window = windowOf(params);
  const answer = useAnswer(
    async (signal) => {
      const pager = queryPager(ReadsDocument, { id, window }, ({ node }) => (node?.__typename === "Column" ? node.reads : null), signal);
      const [{ totalCount }, { status }] = await Promise.all([pager({ first: 1, after: null }), ask(CoveredDocument, {}, signal)]);
      const reads = totalCount > mostUnasked && !params.reads ? null : await everything(pager);
      return { totalCount, reads, covered: status.warehouses.find((warehouse) => warehouse.namespace === namespace)?.covered };
    },
    [id, window, params.reads],
  );

  return (
    <Card title="Reads over time" note="Statements that use it directly, by day and account">
      <Loaded answer={answer}>
        {({ totalCount, reads, covered }) => {
          if (!covered) return <Empty title="No query logs">None of {namespace} have been read, so its reads cannot be seen.</Empty>;
          if (!reads) {
            return (
              <Empty title={`There are ${number(totalCount)} counts to load`}>
                <a href={hrefWith({ reads: "all" })}>Draw them</a>
              </Empty>
            );
          }
          const { series, placeOf } = seriesOf(reads);
          const days = new Map<number, Bar>();
          for (let start = startOfDay(span.since); start < Date.parse(span.until); start += dayLength) {
            const uncovered = start + dayLength < Date.now() && !["covered", "assumed"].includes(stateOfDay(start, covered));
            days.set(start, { label: shortDay(start), values: series.map(() => 0), uncovered });
          }
          for (const read of reads) {
            const values = days.get(Date.parse(read.day))?.values ?? [];
            values[placeOf(read)] = (values[placeOf(read)] ?? 0) + read.queryCount;
          }
          return (
            <Bars
              label="Reads by day"
              series={series.length > 0 ? series : [{ name: "No direct read was seen", tone: "neutral" }]}
              bars={[...days.values()]}
            />
          );
        }}
      </Loaded>
    </Card>
  );
}

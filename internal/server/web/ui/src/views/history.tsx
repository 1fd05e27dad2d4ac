import { useState } from "preact/hooks";
import { ask, found, queryPager } from "../api/client";
import { type GapsFragment, HistoryDocument, type HistoryEventKind, RestateDocument } from "../api/generated";
import { Evidence } from "../components/consumer";
import { Fold } from "../components/controls";
import { Coverage } from "../components/coverage";
import { ChoiceField, DayField, TextField } from "../components/form";
import { Badge, Card, Empty, type Tone } from "../components/layout";
import { NodeLink } from "../components/node";
import { Action } from "../components/panel";
import { Paged } from "../components/states";
import { count, day, sentence, words } from "../lib/format";
import { datasetHref, type Named, type Params } from "../lib/route";
import { instant, windowOf } from "../lib/window";

const tones: Record<HistoryEventKind, Tone> = {
  SCHEMA_CHANGED: "accent",
  SQL_CHANGED: "accent",
  LINEAGE_BEGAN: "neutral",
  LINEAGE_ENDED: "neutral",
  RUN_FAILED: "bad",
  RESTATED: "warn",
};

const advice = {
  ANNOUNCE_FIRST: "Announce it to its readers.",
  LOG_ENTRY: "This entry in its history is enough.",
  UNKNOWN: "Whether to announce it could not be told.",
};

function Restate({ dataset: { name, namespace } }: { dataset: Named }) {
  async function record({ from = "", owner = "", reason = "", external }: Params) {
    const { restate } = await ask(RestateDocument, {
      input: { name, namespace, from: instant(from), owner, reason, external: Boolean(external) },
    });
    return [`The restatement of ${name} is recorded.`, advice[restate.advice], ...restate.adviceReasons.map(sentence)].join(" ");
  }
  return (
    <Action name="restate" label="Record a restatement…" title={`Record a restatement of ${name}`} submit="Record" record={record}>
      <TextField label="What was wrong" name="reason" />
      <div class="fields">
        <DayField label="Figures are corrected from" name="from" value={-30} />
        <TextField label="Owner" name="owner" />
      </div>
      <ChoiceField
        label="The old figures were"
        name="external"
        options={{ "": "Used only inside the company", yes: "Reported outside it" }}
      />
    </Action>
  );
}

export function History({ id, dataset, params }: { id: string; dataset: Named; params: Params }) {
  const window = windowOf(params);
  const [coverage, setCoverage] = useState<GapsFragment>();
  const pager = queryPager(HistoryDocument, { id, window }, ({ node }) => {
    const history = found(node && "history" in node ? node.history : null);
    setCoverage(history.coverage);
    return history;
  });
  return (
    <Card title="History" note="What changed here or upstream" tools={<Restate dataset={dataset} />}>
      <Paged name="history" pager={pager} inputs={[id, window]} size={10} empty={<Empty title="No change was seen in this window" />}>
        {(items) => (
          <ol class="timeline pad history">
            {items.map((event, at) => (
              <li key={at} class={tones[event.kind]}>
                <div class="row">
                  <b>{day(event.at)}</b>
                  <Badge tone={tones[event.kind]}>{words(event.change ?? event.kind)}</Badge>
                  {event.depth > 0 && <a href={datasetHref(event.dataset)}>{event.dataset.name}</a>}
                </div>
                <p>{sentence(event.summary)}</p>
                {(event.workload || event.principal) && (
                  <div class="row">
                    <span class="muted">By</span>
                    {event.workload && <NodeLink node={event.workload} />}
                    {event.principal && !event.workload?.name.startsWith(event.principal.name) && <NodeLink node={event.principal} />}
                  </div>
                )}
                {event.before && <pre class="bad">− {event.before}</pre>}
                {event.after && <pre class="good">+ {event.after}</pre>}
                {event.evidence && <Evidence evidence={event.evidence} />}
              </li>
            ))}
          </ol>
        )}
      </Paged>
      {coverage && !coverage.complete && (
        <Fold
          name="history-gaps"
          class="advice"
          summary={`A change could have gone unseen: ${count(coverage.gaps.length, "gap")} in coverage`}
        >
          <Coverage coverage={coverage} />
        </Fold>
      )}
    </Card>
  );
}

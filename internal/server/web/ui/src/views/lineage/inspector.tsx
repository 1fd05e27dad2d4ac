// The evidence for what is picked in the picture.
import { EdgeEvidenceDocument } from "../../api/generated";
import { useQuery } from "../../api/hooks";
import { Evidence } from "../../components/consumer";
import { IconButton } from "../../components/icon";
import { Badge } from "../../components/layout";
import { NodeLink } from "../../components/node";
import { Loaded } from "../../components/states";
import { count } from "../../lib/format";
import { setParams } from "../../lib/route";
import { unobservedReasons, usesInWords } from "../../lib/vocabulary";
import type { TimeWindow } from "../../lib/window";
import type { Drawing, Line } from "./cards";
import type { GraphEdge } from "./load";

const mostSteps = 6;

function Step({ line, edge, window }: { line: Line; edge: GraphEdge; window: TimeWindow }) {
  const answer = useQuery(EdgeEvidenceDocument, { from: edge.from, to: edge.to, window });
  const ends = [line.from.nodes.find(({ id }) => id === edge.from), line.to.nodes.find(({ id }) => id === edge.to)];
  return (
    <section>
      <ol class="timeline">
        {ends.map(
          (end) =>
            end && (
              <li key={end.id}>
                <NodeLink node={end.node} />
              </li>
            ),
        )}
      </ol>
      <div class="row">
        <Badge tone={line.values ? "accent" : "neutral"}>{line.values ? "Values flow" : "Decides rows"}</Badge>
        {edge.uses.length > 0 && <Badge>{usesInWords(edge.uses)}</Badge>}
        {edge.certainty === "POSSIBLE" && <Badge tone="warn">Possible</Badge>}
        {edge.jobs.map((job) => (
          <Badge key={job.id}>{job.name}</Badge>
        ))}
      </div>
      <Loaded answer={answer}>
        {({ edgeEvidence }) =>
          edgeEvidence.length > 0 ? (
            edgeEvidence.map((evidence, at) => <Evidence key={at} evidence={evidence} open={at === 0} />)
          ) : (
            <small>No run or declaration of it is from before this window's end.</small>
          )
        }
      </Loaded>
    </section>
  );
}

/** A box shows the lines that tie it to the origin's side, and the origin those that it is made from. */
export function Inspector({ drawing, pick, window }: { drawing: Drawing; pick: string; window: TimeWindow }) {
  const part = drawing.cards.flatMap((card) => card.parts).find(({ id }) => id === pick);
  const [own] = part?.nodes ?? [];
  const lines = drawing.lines.filter((line) => line.id === pick || line[own?.side === "UPSTREAM" ? "from" : "to"] === part);
  const steps = lines.flatMap((line) => line.edges.map((edge) => ({ line, edge })));
  if (!part && steps.length === 0) return null;
  return (
    <aside class="inspector" aria-label="Evidence">
      <header>
        {part && own ? <NodeLink node={part.id === part.card.id ? part.card.subject : own.node} /> : <h3>Evidence</h3>}
        <IconButton icon="close" label="Close the evidence" onClick={() => setParams({ pick: null })} />
      </header>
      {own?.unobserved && <p class="muted">Unobserved. {unobservedReasons[own.unobserved]}</p>}
      {steps.slice(0, mostSteps).map(({ line, edge }) => (
        <Step key={edge.from + edge.to} line={line} edge={edge} window={window} />
      ))}
      {steps.length > mostSteps && <small>And {count(steps.length - mostSteps, "more line")}. Pick one in the picture.</small>}
      {steps.length === 0 && <p class="muted">Nothing that it is made from is drawn.</p>}
    </aside>
  );
}

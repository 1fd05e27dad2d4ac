import { useEffect } from "preact/hooks";
import { useAnswer } from "../../api/hooks";
import { Select, Toggle } from "../../components/controls";
import { Card, Empty } from "../../components/layout";
import { Loaded } from "../../components/states";
import { type Params, setParams } from "../../lib/route";
import { windowOf } from "../../lib/window";
import { loadLineage } from "./load";

const distances: [string, string][] = [
  ["1", "1 step"],
  ["", "2 steps"],
  ["3", "3 steps"],
  ["5", "5 steps"],
];

export function Lineage({ id, ways, params }: { id: string; ways: string[][]; params: Params }) {
  const window = windowOf(params);
  const steps = Number(distances.find(([value]) => value === params.steps)?.[0] || 2);
  const expansions = params.open?.split(",") ?? [];
  const question = { origin: id, window, steps, ways, upkeep: Boolean(params.upkeep) };
  const subject = JSON.stringify(question);
  async function load(signal: AbortSignal) {
    // The picture's libraries are most of the page's code, so the verdict does not wait for them.
    const [{ Picture }, graph] = await Promise.all([import("./picture"), loadLineage(question, expansions, signal)]);
    return { Picture, subject, graph };
  }
  const answer = useAnswer(load, [subject, expansions]);
  useEffect(() => {
    const leave = (event: KeyboardEvent) =>
      event.key === "Escape" && !params.panel && setParams(params.pick ? { pick: null } : { full: null });
    addEventListener("keydown", leave);
    return () => removeEventListener("keydown", leave);
  }, [params]);
  const tools = (
    <>
      {params.open && (
        <button type="button" onClick={() => setParams({ open: null })}>
          Collapse
        </button>
      )}
      <Toggle param="upkeep">Show upkeep</Toggle>
      <Select label="Distance" param="steps" also={{ open: null }} options={distances} />
      <Toggle param="full">Full screen</Toggle>
    </>
  );
  return (
    <div class={params.full ? "lineage full" : "lineage"}>
      <Card title="Lineage" note="Choose a box or a line for its evidence" tools={tools}>
        <Loaded answer={answer}>
          {({ Picture, ...loaded }) =>
            loaded.graph.nodes.length > 1 ? (
              <Picture {...loaded} params={params} />
            ) : (
              <Empty title={`No lineage is known${question.upkeep ? "" : ", upkeep aside"}`} />
            )
          }
        </Loaded>
      </Card>
    </div>
  );
}

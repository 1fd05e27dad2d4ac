import { ask } from "../../api/client";
import { SubgraphDocument, type SubgraphQuery } from "../../api/generated";
import type { TimeWindow } from "../../lib/window";

export type Subgraph = SubgraphQuery["subgraph"];
export type GraphNode = Subgraph["nodes"][number];
export type GraphEdge = Subgraph["edges"][number];

const firstSources = 3;
const mostWays = 6;
const maxNeighbors = 8;
const anyDepth = 100;

/** An expansion is a direction and a node's id. The address holds them in order, so that the picture can be shared. */
export const expansion = (direction: "up" | "down", id: string): string => `${direction}.${encodeURIComponent(id)}`;

/** The question is about consumers, so the first picture keeps only the most important sources at each step. */
function withFewSources(graph: Subgraph): Subgraph {
  const kept = new Set(graph.nodes.filter((node) => node.side !== "UPSTREAM").map((node) => node.id));
  const keptAtDepth = new Map<number, number>();
  for (const { id, depth } of graph.nodes) {
    const taken = keptAtDepth.get(depth) ?? 0;
    if (kept.has(id) || taken === firstSources || !graph.edges.some((edge) => edge.from === id && kept.has(edge.to))) continue;
    kept.add(id);
    keptAtDepth.set(depth, taken + 1);
  }
  return only(graph, kept);
}

/** Takes out the nodes that nobody asked for, and counts them as hidden again. */
function only(graph: Subgraph, wanted: Set<string>): Subgraph {
  const nodes = new Map(graph.nodes.map((node) => [node.id, node]));
  for (const { id, side } of graph.nodes) {
    if (!wanted.has(id)) graph[side === "UPSTREAM" ? "beyondUpstream" : "beyondDownstream"]++;
  }
  for (const edge of graph.edges) {
    const from = nodes.get(edge.from);
    const to = nodes.get(edge.to);
    if (!from || !to) continue;
    if (!wanted.has(from.id) && from.side === "UPSTREAM") to.hiddenUpstream++;
    if (!wanted.has(to.id) && to.side === "DOWNSTREAM") {
      from.hiddenDownstream++;
      if (to.unobserved || (to.exports && !to.upkeep)) from.hiddenEnds++;
    }
  }
  return {
    ...graph,
    nodes: graph.nodes.filter((node) => wanted.has(node.id)),
    edges: graph.edges.filter((edge) => wanted.has(edge.from) && wanted.has(edge.to)),
  };
}

/** `rounds` says which expansion brought each node. Those of the first picture have 0. */
export type Lineage = Subgraph & { rounds: Map<string, number> };

export interface Question {
  origin: string;
  window: TimeWindow;
  steps: number;
  upkeep: boolean;
  /** The ids along the way to each dashboard, the most important first. These are drawn whatever else has to be left out. */
  ways: string[][];
}

export async function loadLineage(
  { origin, window, steps, upkeep, ways }: Question,
  expansions: string[],
  signal: AbortSignal,
): Promise<Lineage> {
  const around = async (id: string, upstream: number, downstream: number, maxNodes: number, known: string[]) =>
    (await ask(SubgraphDocument, { id, window, upstream, downstream, maxNodes, maxNeighbors, known, upkeep }, signal)).subgraph;

  const known = ways
    .filter((way) => way.length <= steps)
    .slice(0, mostWays)
    .flat();
  const first = withFewSources(await around(origin, steps, steps, 12 + 4 * steps, known));
  const rounds = new Map(first.nodes.map(({ id }) => [id, 0]));
  if (expansions.length === 0) return { ...first, rounds };
  for (const [at, text] of expansions.entries()) {
    const id = [...rounds.keys()].find((id) => text === expansion("up", id) || text === expansion("down", id));
    if (!id) continue;
    const up = text === expansion("up", id);
    for (const node of (await around(id, up ? 1 : 0, up ? 0 : 1, maxNeighbors, [...rounds.keys()])).nodes)
      if (!rounds.has(node.id)) rounds.set(node.id, at + 1);
  }
  // Certainty, reach and the counts of what is hidden are relative to the origin, so it is asked once more, for all that is drawn.
  return { ...only(await around(origin, anyDepth, anyDepth, 1, [...rounds.keys()]), new Set(rounds.keys())), rounds };
}

import { ask } from "../../api/client";
import { SubgraphDocument, type SubgraphQuery } from "../../api/generated";
import type { TimeWindow } from "../../lib/window";

export type Subgraph = SubgraphQuery["subgraph"];
export type GraphNode = Subgraph["nodes"][number];
export type GraphEdge = Subgraph["edges"][number];

/** The question is about consumers, so sources get less of the first picture. */
const firstSources = 3;
const maxNeighbors = 8;
const anyDepth = 100;

/** An expansion is a direction and a node's id. The address holds them in order, so that the picture can be shared. */
export const expansion = (direction: "up" | "down", id: string): string => `${direction}.${encodeURIComponent(id)}`;

/** Joins the two sides of one origin. A node on a cycle is in both. */
function join(up: Subgraph, down: Subgraph): Subgraph {
  const hidden = new Map(up.nodes.map((node) => [node.id, node.hiddenUpstream]));
  const downstream = new Set(down.nodes.map((node) => node.id));
  return {
    beyondUpstream: up.beyondUpstream,
    beyondDownstream: down.beyondDownstream,
    nodes: [
      ...down.nodes.map((node) => (node.side === "ORIGIN" ? { ...node, hiddenUpstream: hidden.get(node.id) ?? 0 } : node)),
      ...up.nodes.filter((node) => !downstream.has(node.id)),
    ],
    edges: [...new Map([...up.edges, ...down.edges].map((edge) => [`${edge.from} ${edge.to}`, edge])).values()],
  };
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

export async function loadLineage(
  origin: string,
  window: TimeWindow,
  steps: number,
  expansions: string[],
  signal: AbortSignal,
): Promise<Subgraph> {
  const drawn = new Set<string>();
  const around = async (id: string, upstream: number, downstream: number, maxNodes: number, fan = maxNeighbors) =>
    (await ask(SubgraphDocument, { id, window, upstream, downstream, maxNodes, maxNeighbors: fan, known: [...drawn] }, signal)).subgraph;

  const first = join(
    ...(await Promise.all([around(origin, steps, 0, firstSources * steps, firstSources), around(origin, 0, steps, 10 * steps)])),
  );
  if (expansions.length === 0) return first;
  for (const node of first.nodes) drawn.add(node.id);
  for (const text of expansions) {
    const id = [...drawn].find((id) => text === expansion("up", id) || text === expansion("down", id));
    if (!id) continue;
    const up = text === expansion("up", id);
    for (const node of (await around(id, up ? 1 : 0, up ? 0 : 1, maxNeighbors)).nodes) drawn.add(node.id);
  }
  // Certainty, reach and the counts of what is hidden are relative to the origin, so it is asked once more, for all that is drawn.
  return only(await around(origin, anyDepth, anyDepth, 1), drawn);
}

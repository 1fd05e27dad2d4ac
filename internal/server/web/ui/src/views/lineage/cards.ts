// From the graph's nodes and edges to what is drawn: a card for each table or workload, and lines between their parts.
import type { RefFragment } from "../../api/generated";
import type { GraphEdge, GraphNode, Lineage } from "./load";

/** Where lines end: a card's head, or one of its columns. */
export interface Part {
  id: string;
  card: Card;
  /** A head stands for its table, and for each column of which only the rows change. It may stand for nothing. */
  nodes: GraphNode[];
  round: number;
}

export interface Card {
  id: string;
  subject: RefFragment;
  /** The head, and then the columns. */
  parts: Part[];
  /** The jobs that build it, which get no cards of their own. */
  jobs: GraphEdge["jobs"];
  round: number;
}

export interface Line {
  id: string;
  from: Part;
  to: Part;
  edges: GraphEdge[];
  /** Set if the origin's values, or those that it is made of, pass along it. */
  values: boolean;
  certain: boolean;
  round: number;
}

export interface Drawing {
  cards: Card[];
  lines: Line[];
}

export const isEnd = (node: GraphNode): boolean => !node.upkeep && (node.unobserved !== null || node.exports);

export function draw({ nodes, edges, rounds }: Lineage): Drawing {
  const roundOf = (id: string) => rounds.get(id) ?? 0;
  // A job that had a card of its own before keeps it, since nothing may move.
  const builds = (job: GraphNode) => edges.some((edge) => roundOf(edge.to) <= roundOf(job.id) && edge.jobs.some(({ id }) => id === job.id));
  const shown = nodes.filter((node) => isEnd(node) || !builds(node));
  const cards = new Map<string, Card>();
  const parts = new Map<string, Part>();
  for (const item of shown.toSorted((a, b) => roundOf(a.id) - roundOf(b.id))) {
    const [subject, round] = [item.node.__typename === "Column" ? item.node.table : item.node, roundOf(item.id)];
    const card = cards.get(subject.id) ?? { id: subject.id, subject, parts: [], jobs: [], round };
    cards.set(card.id, card);
    const head = card.parts[0] ?? { id: card.id, card, nodes: [], round };
    const ownRow = item.node.__typename === "Column" && (item.reach === "VALUES" || item.side === "UPSTREAM");
    const part = ownRow ? { id: item.id, card, nodes: [], round } : head;
    card.parts = [...new Set([head, ...card.parts, part])];
    part.nodes.push(item);
    parts.set(item.id, part);
  }
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const lines = new Map<string, Line>();
  for (const edge of edges) {
    const [from, to] = [parts.get(edge.from), parts.get(edge.to)];
    if (!from || !to || from.card === to.card) continue;
    // Values that a step passes on are not the origin's if an earlier step only filtered rows.
    const nearer = byId.get(byId.get(edge.from)?.side === "UPSTREAM" ? edge.to : edge.from);
    const id = `${from.id} ${to.id}`;
    const line = lines.get(id) ?? { id, from, to, edges: [], values: false, certain: false, round: Math.max(from.round, to.round) };
    line.edges.push(edge);
    line.values ||= edge.reach === "VALUES" && nearer?.reach === "VALUES";
    line.certain ||= edge.certainty === "CERTAIN";
    lines.set(id, line);
    to.card.jobs.push(...edge.jobs.filter((job) => !to.card.jobs.some(({ id }) => id === job.id)));
  }
  return { cards: [...cards.values()], lines: [...lines.values()] };
}

/** The ids of all that leads to a part or a line, and all that it leads to. */
export function pathThrough({ lines }: Drawing, id: string): Set<string> {
  const lit = new Set([id]);
  const picked = lines.find((line) => line.id === id);
  for (const [near, far] of [
    ["from", "to"],
    ["to", "from"],
  ] as const) {
    const reached = new Set([picked ? picked[far].id : id]);
    for (const part of reached) {
      lit.add(part);
      for (const line of lines.filter((line) => line[near].id === part)) {
        lit.add(line.id);
        reached.add(line[far].id);
      }
    }
  }
  return lit;
}

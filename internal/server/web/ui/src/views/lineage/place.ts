import { Graph, layout, type Point } from "@dagrejs/dagre";
import type { Card, Drawing, Line, Part } from "./cards";

export const size = { width: 224, head: 44, job: 20, row: 26, across: 76, down: 30 };

export interface Placed {
  cards: (Card & Point & { height: number })[];
  lines: (Line & { path: string })[];
}

const heightOf = (card: Card, round: number): number =>
  size.head + size.row * card.parts.slice(1).filter((part) => part.round <= round).length + (card.jobs.length > 0 ? size.job : 0);

/** A line that leaves and meets each point level. */
function curve(points: Point[]): string {
  return points
    .map(({ x, y }, at) => {
      const before = points[at - 1];
      if (!before) return `M${x},${y}`;
      const bend = x > before.x ? (x - before.x) / 2 : size.across;
      return `C${before.x + bend},${before.y} ${x - bend},${y} ${x},${y}`;
    })
    .join("");
}

/** Lays out the first picture from left to right. What an expansion brings goes into free room beside it, so the rest stays in place. */
export function place({ cards, lines }: Drawing): Placed {
  const graph = new Graph();
  graph.setGraph({ rankdir: "LR", nodesep: size.down, edgesep: 10, ranksep: size.across });
  const first = cards.filter((card) => card.round === 0);
  // Whether a card names a job can change with an expansion, so the layout leaves that out, and the space between cards holds it.
  const laidHeight = (card: Card) => heightOf({ ...card, jobs: [] }, 0);
  for (const card of first) graph.setNode(card.id, { width: size.width, height: laidHeight(card) });
  for (const { from, to } of lines.filter((line) => line.round === 0).sort((a, b) => a.id.localeCompare(b.id)))
    graph.setEdge(from.card.id, to.card.id, {});
  layout(graph);

  const corners = new Map(
    first.map((card) => [card, { x: graph.node(card.id).x - size.width / 2, y: graph.node(card.id).y - laidHeight(card) / 2 }]),
  );
  const cornerOf = (card: Card): Point => corners.get(card) ?? { x: 0, y: 0 };
  const column = (x: number) =>
    [...corners.keys()].filter((card) => Math.abs(cornerOf(card).x - x) < size.width).sort((a, b) => cornerOf(a).y - cornerOf(b).y);
  const gap = size.down - size.job;
  const lastRound = Math.max(...cards.flatMap((card) => card.parts.map((part) => part.round)));
  for (let round = 1; round <= lastRound; round++) {
    const bottomOf = (card: Card) => cornerOf(card).y + heightOf(card, round) + gap;
    // Only a card that has gained more columns than there is room for moves those below it.
    for (const x of new Set([...corners.values()].map((corner) => corner.x)))
      column(x).reduce((bottom, card) => {
        cornerOf(card).y = Math.max(cornerOf(card).y, bottom);
        return bottomOf(card);
      }, -Infinity);
    for (const card of cards.filter((card) => card.round === round)) {
      const sources = lines.filter((line) => line.to.card === card && corners.has(line.from.card)).map((line) => cornerOf(line.from.card));
      const targets = lines.filter((line) => line.from.card === card && corners.has(line.to.card)).map((line) => cornerOf(line.to.card));
      const beside = sources.sort((a, b) => b.x - a.x)[0] ?? targets.sort((a, b) => a.x - b.x)[0] ?? { x: 0, y: 0 };
      const x = beside.x + (sources.length > 0 ? 1 : -1) * (size.width + size.across);
      const height = heightOf(card, round) + gap;
      const free = [beside.y, ...column(x).flatMap((other) => [bottomOf(other), cornerOf(other).y - height])].filter((y) =>
        column(x).every((other) => y >= bottomOf(other) || y + height <= cornerOf(other).y),
      );
      corners.set(card, { x, y: free.sort((a, b) => Math.abs(a - beside.y) - Math.abs(b - beside.y))[0] ?? beside.y });
    }
  }

  const ranks = new Set(first.map((card) => graph.node(card.id).x));
  function end(part: Part, across: number): Point {
    const row = part.card.parts.indexOf(part);
    return {
      x: cornerOf(part.card).x + across,
      y: cornerOf(part.card).y + (row === 0 ? size.head / 2 : size.head + (row - 0.5) * size.row),
    };
  }
  function route({ from, to }: Line): Point[] {
    const [start, stop] = [end(from, size.width), end(to, 0)];
    // A long line runs level through each rank of cards that it passes, in the lane that the layout kept for it.
    const lanes: Point[] = stop.x > start.x ? (graph.edge(from.card.id, to.card.id)?.points.slice(1, -1) ?? []) : [];
    const through = lanes
      .filter(({ x }) => ranks.has(x))
      .flatMap(({ x, y }) => [-1, 1].map((side) => ({ x: x + (side * size.width) / 2, y })));
    return [start, ...through, stop];
  }
  return {
    cards: cards.map((card) => ({ ...card, ...cornerOf(card), height: heightOf(card, lastRound) })),
    lines: lines.map((line) => ({ ...line, path: curve(route(line)) })),
  };
}

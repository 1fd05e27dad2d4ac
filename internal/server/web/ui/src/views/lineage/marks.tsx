// The cards and the lines, as React Flow draws them.
import { type Edge, type EdgeProps, Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { Icon } from "../../components/icon";
import { describe } from "../../components/node";
import { Clipped } from "../../components/text";
import { number, splitName, sum } from "../../lib/format";
import { setParams, useParams } from "../../lib/route";
import { type Card, isEnd, type Part } from "./cards";
import { expansion } from "./load";
import { type Placed, size } from "./place";

export type CardNode = Node<{ card: Card }, "card">;
export type LineEdge = Edge<{ line: Placed["lines"][number] }, "line">;

/** `lit` is the path through what is pointed at, or else picked. */
export const Light = createContext<{ lit?: Set<string>; point: (id?: string) => void }>({ point: () => {} });

const classes = (flags: Record<string, unknown>): string =>
  Object.keys(flags)
    .filter((name) => flags[name])
    .join(" ");

/** The two lines of a card's head: what it is or where it lies, and its name. */
function caption({ subject, parts }: Card): [string, string] {
  const [own] = parts[0]?.nodes ?? [];
  if (subject.__typename === "Dataset") {
    const [schema, table] = splitName(subject.name);
    const part = own && (own.reach === "ROWS" ? "its rows" : "all of it");
    return [[schema.slice(0, -1), part].filter(Boolean).join(" · "), table];
  }
  // A reader is named "account / workload".
  const [account, ...workload] = subject.name.split(" / ");
  const isReader = subject.__typename === "Workload" && subject.kind === "READER" && workload.length > 0;
  const noun = own?.upkeep ? "Upkeep" : own?.exports ? "Exports" : own?.unobserved ? "Unobserved" : describe(subject).noun;
  return isReader ? [`${noun} · ${account}`, workload.join(" / ")] : [noun, subject.name];
}

function Expand({ part, direction }: { part: Part; direction: "up" | "down" }) {
  const { open } = useParams();
  const field = direction === "up" ? "hiddenUpstream" : "hiddenDownstream";
  const next = part.nodes.find((node) => node[field] > 0);
  if (!next) return null;
  const hidden = sum(part.nodes.map((node) => node[field]));
  const ends = direction === "down" ? sum(part.nodes.map((node) => node.hiddenEnds)) : 0;
  return (
    <button
      type="button"
      class={classes({ expand: true, nopan: true, [direction]: true, ends })}
      aria-label={`Expand ${describe(next.node).name}: ${number(hidden)} more ${direction}stream`}
      title={`${number(hidden)} more ${direction}stream${ends > 0 ? `, ${number(ends)} unobserved or exporting` : ""}`}
      onClick={() => setParams({ open: [open, expansion(direction, next.id)].filter(Boolean).join(",") })}
    >
      +{number(hidden)}
    </button>
  );
}

function PartRow({ part, isHead }: { part: Part; isHead: boolean }) {
  const { lit, point } = useContext(Light);
  const { pick } = useParams();
  const [above, title] = caption(part.card);
  const [own] = part.nodes;
  const flags = {
    part: true,
    head: isHead,
    origin: own?.side === "ORIGIN",
    possible: own && part.nodes.every((node) => node.certainty === "POSSIBLE"),
    dim: lit && !(isHead ? part.card.parts.some(({ id }) => lit.has(id)) : lit.has(part.id)),
  };
  // A head that stands for nothing passes for the card's first column.
  const id = own ? part.id : part.card.parts[1]?.id;
  return (
    <div class={classes(flags)} style={{ height: `${isHead ? size.head : size.row}px` }}>
      <Expand part={part} direction="up" />
      <button
        type="button"
        class="pick"
        aria-pressed={pick === part.id}
        onClick={() => setParams({ pick: pick === id ? null : id })}
        onPointerEnter={() => point(id)}
        onPointerLeave={() => point()}
      >
        {isHead ? (
          <>
            <Icon name={own?.exports ? "out" : describe(part.card.subject).icon} />
            <span>
              <small>
                <Clipped name={above} />
              </small>
              <b>
                <Clipped name={title} />
              </b>
            </span>
          </>
        ) : (
          <Clipped name={own?.node.name ?? ""} />
        )}
      </button>
      <Expand part={part} direction="down" />
    </div>
  );
}

export function CardMark({ data: { card } }: NodeProps<CardNode>) {
  const nodes = card.parts.flatMap((part) => part.nodes);
  const flags = {
    box: true,
    origin: nodes.some((node) => node.side === "ORIGIN"),
    possible: nodes.every((node) => node.certainty === "POSSIBLE"),
    end: card.subject.__typename === "Workload" && nodes.some(isEnd),
    upkeep: nodes.every((node) => node.upkeep),
  };
  return (
    <div class={classes(flags)} data-name={card.subject.name}>
      <Handle type="target" position={Position.Left} isConnectable={false} />
      {card.parts.map((part, at) => (
        <PartRow key={part.id} part={part} isHead={at === 0} />
      ))}
      {card.jobs[0] && (
        <small class="job" style={{ height: `${size.job}px` }}>
          <Icon name="job" />
          <Clipped name={card.jobs.map((job) => job.name).join(", ")} />
        </small>
      )}
      <Handle type="source" position={Position.Right} isConnectable={false} />
    </div>
  );
}

export function LineMark({ data }: EdgeProps<LineEdge>) {
  const { lit } = useContext(Light);
  if (!data) return null;
  const { id, path, values, certain } = data.line;
  return (
    <>
      <path d={path} class={classes({ edge: true, rows: !values, possible: !certain, lit: lit?.has(id), dim: lit && !lit.has(id) })} />
      <path d={path} class="reach" />
    </>
  );
}

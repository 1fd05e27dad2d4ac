import { ReactFlow, ReactFlowProvider, useReactFlow } from "@xyflow/react";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Swatch } from "../../components/bars";
import { Icon, type IconName } from "../../components/icon";
import { number } from "../../lib/format";
import { type Params, setParams } from "../../lib/route";
import { windowOf } from "../../lib/window";
import { type Drawing, draw, pathThrough } from "./cards";
import { Inspector } from "./inspector";
import type { Lineage as Graph } from "./load";
import { CardMark, type CardNode, Light, type LineEdge, LineMark } from "./marks";
import { place, size } from "./place";

const nodeTypes = { card: CardMark };
const edgeTypes = { line: LineMark };
const narrow = 720;
const fitting = { padding: "36px" as const, maxZoom: 1 };

/** `subject` changes when this is another picture, and not the same one expanded. */
function Canvas({ drawing, subject, params: { pick, full } }: { drawing: Drawing; subject: string; params: Params }) {
  const flow = useReactFlow();
  const [pointed, point] = useState<string>();
  const { nodes, edges } = useMemo(() => {
    const { cards, lines } = place(drawing);
    const nodes = cards.map(({ x, y, height, ...card }): CardNode => {
      const measured = { width: size.width, height };
      return { id: card.id, type: "card", position: { x, y }, ...measured, measured, data: { card } };
    });
    return {
      nodes,
      edges: lines.map(
        (line): LineEdge => ({ id: line.id, type: "line", source: line.from.card.id, target: line.to.card.id, data: { line } }),
      ),
    };
  }, [drawing]);
  const through = pointed ?? pick;
  const lit = useMemo(() => (through ? pathThrough(drawing, through) : undefined), [drawing, through]);
  const canvas = useRef<HTMLDivElement>(null);
  // All of it would be too small to read on a phone, which starts with the origin and what it leads to.
  const near = drawing.cards.filter((card) =>
    card.parts.some((part) => part.nodes.some(({ side, depth }) => side !== "UPSTREAM" && depth <= 1)),
  );
  const closeUp = { ...fitting, padding: "12px" as const, minZoom: 0.6, nodes: near };
  // The frame is watched and not the canvas, so that opening the evidence moves nothing.
  useEffect(() => {
    const watcher = new ResizeObserver(() => requestAnimationFrame(() => flow.fitView(innerWidth < narrow ? closeUp : fitting)));
    watcher.observe(canvas.current?.parentElement as Element);
    return () => watcher.disconnect();
  }, [subject]);
  // The evidence narrows the canvas, and must not hide what it is about.
  useEffect(() => {
    const [picked, frame] = [canvas.current?.querySelector('[aria-pressed="true"]'), canvas.current].map((element) =>
      element?.getBoundingClientRect(),
    );
    const hidden = picked && frame ? picked.right + 24 - frame.right : 0;
    if (hidden > 0) flow.setViewport({ ...flow.getViewport(), x: flow.getViewport().x - hidden });
  }, [pick]);
  const tool = (label: string, icon: IconName, act: () => unknown) => (
    <button type="button" aria-label={label} title={label} onClick={act}>
      <Icon name={icon} />
    </button>
  );
  return (
    <Light.Provider value={{ lit: lit && lit.size > 1 ? lit : undefined, point }}>
      <div class="canvas" ref={canvas}>
        <ReactFlow
          nodes={nodes}
          edges={edges}
          nodeTypes={nodeTypes}
          edgeTypes={edgeTypes}
          minZoom={0.15}
          nodesDraggable={false}
          nodesConnectable={false}
          nodesFocusable={false}
          edgesFocusable={false}
          deleteKeyCode={null}
          // Within the page, the wheel scrolls the page.
          zoomOnScroll={Boolean(full)}
          preventScrolling={Boolean(full)}
          onEdgeClick={(_, { id }) => setParams({ pick: id })}
          onEdgeMouseEnter={(_, { id }) => point(id)}
          onEdgeMouseLeave={() => point(undefined)}
          onPaneClick={() => setParams({ pick: null })}
        />
        <div class="joined zoom">
          {tool("Zoom out", "minus", () => flow.zoomOut())}
          {tool("Zoom in", "plus", () => flow.zoomIn())}
          {tool("Fit to the frame", "fit", () => flow.fitView(fitting))}
        </div>
      </div>
    </Light.Provider>
  );
}

function Legend({ graph: { beyondUpstream, beyondDownstream } }: { graph: Graph }) {
  const line = (style: string, label: string) => (
    <span>
      <svg width="26" height="8" aria-hidden="true">
        <path class={`edge ${style}`} d="M0,4H26" />
      </svg>
      {label}
    </span>
  );
  const beyond = Object.entries({ upstream: beyondUpstream, downstream: beyondDownstream })
    .filter(([, count]) => count > 0)
    .map(([what, count]) => `${number(count)} ${what}`);
  return (
    <footer class="legend filters">
      {line("", "Values flow")}
      {line("rows", "Decides rows")}
      {line("possible", "Possible")}
      <Swatch name="Sight ends: unobserved, or an export" tone="unseen" />
      <span class="push">{beyond.length > 0 ? `Not drawn: ${beyond.join(", ")}` : "Nothing more is known"}</span>
    </footer>
  );
}

export function Picture({ graph, subject, params }: { graph: Graph; subject: string; params: Params }) {
  const drawing = useMemo(() => draw(graph), [graph]);
  return (
    <>
      <div class={drawing.cards.filter((card) => card.round === 0).length > 4 ? "picture" : "picture short"}>
        <ReactFlowProvider>
          <Canvas drawing={drawing} subject={subject} params={params} />
        </ReactFlowProvider>
        {params.pick && <Inspector drawing={drawing} pick={params.pick} window={windowOf(params)} />}
      </div>
      <Legend graph={graph} />
    </>
  );
}

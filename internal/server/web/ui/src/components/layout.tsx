import type { ComponentChildren } from "preact";
import { useEffect, useId } from "preact/hooks";
import { number } from "../lib/format";
import { Icon, type IconName } from "./icon";

export type Tone = "neutral" | "accent" | "good" | "warn" | "bad" | "unseen";

interface Parent {
  children?: ComponentChildren;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Downwind`;
  }, [title]);
}

export function Heading(
  props: Parent & { title: string; above?: ComponentChildren; beside?: ComponentChildren; lead?: ComponentChildren },
) {
  useTitle(props.title);
  return (
    <header class="heading">
      <div>
        {props.above && <div class="row above">{props.above}</div>}
        <div class="row">
          <h1>{props.title}</h1>
          {props.beside}
        </div>
        {props.lead && <div class="lead">{props.lead}</div>}
      </div>
      <div class="row">{props.children}</div>
    </header>
  );
}

export function Card(props: Parent & { title: string; note?: ComponentChildren; tools?: ComponentChildren }) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header class="row">
        <h2 id={id}>{props.title}</h2>
        {props.note && <span class="muted">{props.note}</span>}
        <div class="row push">{props.tools}</div>
      </header>
      {props.children}
    </section>
  );
}

export function Badge({ tone = "neutral", hint, children }: Parent & { tone?: Tone; hint?: string }) {
  return (
    <span class={`badge ${tone}`} title={hint}>
      {children}
    </span>
  );
}

export function Banner({ tone, icon, title, children }: Parent & { tone: Tone; icon: IconName; title: string }) {
  return (
    <section class={`banner ${tone}`}>
      <Icon name={icon} />
      <div>
        <h2>{title}</h2>
        {children}
      </div>
    </section>
  );
}

export function Stat({ label, value, tone = "neutral", note }: { label: string; value: number | string; tone?: Tone; note?: string }) {
  return (
    <div class={`card stat ${value === 0 ? "neutral" : tone}`}>
      <span>{label}</span>
      <strong>{typeof value === "number" ? number(value) : value}</strong>
      {note && <small>{note}</small>}
    </div>
  );
}

export function Empty({ title, children }: Parent & { title: string }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

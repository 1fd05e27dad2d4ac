import type { ComponentChildren } from "preact";
import { number, sum } from "../lib/format";
import { numberOrNone } from "./text";

export interface Series {
  name: string;
  /** A class that sets --tone. */
  tone: string;
}

export interface Bar {
  label: string;
  /** One for each series. */
  values: number[];
  /** Set where the logs do not cover the time, so that a low bar proves nothing. */
  uncovered?: boolean;
}

/** One entry of a legend. */
export function Swatch({ name, tone }: Series) {
  return (
    <span>
      <i class={`swatch ${tone}`} />
      {name}
    </span>
  );
}

/** An even top for the scale, so that its middle is whole. */
function ceiling(highest: number): number {
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(highest || 1)) - 1);
  return Math.max(2, Math.ceil(highest / step) * step);
}

export function Bars({ label, series, bars }: { label: string; series: Series[]; bars: Bar[] }) {
  const top = ceiling(Math.max(0, ...bars.map((bar) => sum(bar.values))));
  const every = Math.ceil(bars.length / 7);
  const describe = (bar: Bar) =>
    [bar.label, ...series.flatMap(({ name }, i) => (bar.values[i] ? `${name}: ${number(bar.values[i])}` : []))].join("\n");
  return (
    <figure class="chart">
      <div class="scale" aria-hidden="true">
        <span>{number(top)}</span>
        <span>{number(top / 2)}</span>
        <span>0</span>
      </div>
      <div class="bars" role="img" aria-label={label}>
        {bars.map((bar, at) => (
          <div key={at} class={bar.uncovered ? "uncovered" : undefined} title={describe(bar)}>
            {series.map(({ name, tone }, i) => (
              <i key={name} class={tone} style={{ height: `${(100 * (bar.values[i] ?? 0)) / top}%` }} />
            ))}
            {at % every === 0 && <span>{bar.label}</span>}
          </div>
        ))}
      </div>
      <figcaption class="legend">
        {series.map(({ name, tone }) => (
          <Swatch key={name} name={name} tone={tone} />
        ))}
        {bars.some((bar) => bar.uncovered) && <Swatch name="Not covered by logs" tone="uncovered" />}
      </figcaption>
    </figure>
  );
}

/** A number, or the children in its place, and a bar that shows it as a part of `of`. */
export function Meter({
  value,
  of,
  tone = "accent",
  children,
}: {
  value: number;
  of: number;
  tone?: string;
  children?: ComponentChildren;
}) {
  return (
    <>
      {children ?? numberOrNone(value)}
      <span class={`meter ${tone}`} aria-hidden="true">
        <i style={{ width: `${value > 0 ? Math.max(3, (100 * value) / of) : 0}%` }} />
      </span>
    </>
  );
}

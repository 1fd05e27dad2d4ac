// The parts that the views of a column, a dataset and a reader share.
import type { ComponentChildren } from "preact";
import type { VerdictFragment } from "../api/generated";
import { isoDay, sentence, span, sum } from "../lib/format";
import { href, setParams, useParams } from "../lib/route";
import { verdicts } from "../lib/vocabulary";
import { windowLengths } from "../lib/window";
import { Select } from "./controls";
import { Coverage } from "./coverage";
import { Icon } from "./icon";
import { Banner, Stat } from "./layout";

export function WindowPicker() {
  const today = isoDay(Date.now());
  return (
    <div class="joined">
      <Select label="Length of the window" param="days" also={{ since: null }} options={windowLengths} />
      <input
        type="date"
        aria-label="Last day of the window"
        title="Last day of the window"
        value={useParams().until ?? today}
        // A year that is half typed is a date too.
        onInput={({ currentTarget: { value } }) => value >= "1970" && setParams({ until: value < today ? value : null, since: null })}
      />
    </div>
  );
}

export function Crumbs({ dataset: { namespace, schema } }: { dataset: { namespace: string; schema: string } }) {
  return (
    <>
      <a href={href("", { namespace })}>{namespace}</a>
      {schema && (
        <>
          <Icon name="next" />
          <a href={href("", { namespace, schema })}>{schema}</a>
        </>
      )}
    </>
  );
}

export function totalOf(impact: VerdictFragment, field: `${"total" | "certain" | "upkeep" | "unobserved"}Count` = "totalCount"): number {
  return sum(impact.kinds.nodes.map((group) => group[field]));
}

export function VerdictPanel({ impact, children }: { impact: VerdictFragment; children?: ComponentChildren }) {
  const { label, tone, icon } = verdicts[impact.verdict];
  const certain = totalOf(impact, "certainCount");
  const upkeep = totalOf(impact, "upkeepCount");
  return (
    <>
      <Banner tone={tone} icon={icon} title={label}>
        <p>
          {sentence(impact.reason)} <span class="muted">{span(impact.window)}</span>
        </p>
        <Coverage coverage={impact.coverage} />
        {children}
      </Banner>
      <div class="stats">
        <Stat label="Certain consumers" value={certain} />
        <Stat label="Possible consumers" value={totalOf(impact) - certain - upkeep} tone="warn" />
        <Stat label="Unobserved by lineage" value={totalOf(impact, "unobservedCount")} tone="unseen" />
        <Stat label="Exports" value={impact.exporting.totalCount} tone="unseen" />
        <Stat label="Upkeep to change too" value={upkeep} />
      </div>
    </>
  );
}

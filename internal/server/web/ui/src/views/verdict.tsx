import type { VerdictFragment } from "../api/generated";
import { Coverage } from "../components/coverage";
import { Banner, Stat } from "../components/layout";
import { sentence, span, sum } from "../lib/format";
import { verdicts } from "../lib/vocabulary";
import { Settlement, StateCoverage } from "./settle";

export function totalOf(impact: VerdictFragment, field: `${"total" | "certain" | "upkeep" | "unobserved"}Count` = "totalCount"): number {
  return sum(impact.kinds.nodes.map((group) => group[field]));
}

export function VerdictPanel({ impact, namespace }: { impact: VerdictFragment; namespace: string }) {
  const { label, tone, icon } = verdicts[impact.verdict];
  const certain = totalOf(impact, "certainCount");
  const upkeep = totalOf(impact, "upkeepCount");
  const uncovered = impact.coverage.gaps.some(
    (gap) => ["COVERAGE_ASSUMED", "LOGS_INCOMPLETE"].includes(gap.code) && gap.message.includes(namespace),
  );
  return (
    <>
      <Banner tone={tone} icon={icon} title={label}>
        <p>
          {sentence(impact.reason)} <span class="muted">{span(impact.window)}</span>
        </p>
        <Coverage coverage={impact.coverage} />
        {uncovered && (
          <div class="row small">
            <StateCoverage namespace={namespace} />
          </div>
        )}
        {impact.restsOn.map((settlement) => (
          <Settlement key={settlement.id} {...settlement} />
        ))}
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

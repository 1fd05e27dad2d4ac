import type { GapsFragment } from "../api/generated";
import { sentence, words } from "../lib/format";
import { Icon } from "./icon";
import { Badge } from "./layout";
import { prose } from "./text";

/** What an answer could not see. */
export function Coverage({ coverage }: { coverage: GapsFragment }) {
  return (
    <section class="coverage" aria-label="Coverage">
      {coverage.complete && (
        <p>
          <Icon name="check" />
          Coverage is complete: nothing is known to be out of sight.
        </p>
      )}
      {coverage.gaps.map((gap) => (
        <p key={gap.code + gap.message}>
          <Badge tone={gap.blocking ? "warn" : "neutral"} hint={gap.blocking ? "This may hide a consumer" : "A limit of the answer"}>
            {gap.blocking && <Icon name="warning" />}
            {words(gap.code)}
          </Badge>
          <span>{prose(sentence(gap.message))}</span>
        </p>
      ))}
    </section>
  );
}

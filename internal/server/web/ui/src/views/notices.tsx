import { queryPager } from "../api/client";
import { NoticesDocument } from "../api/generated";
import { Fold } from "../components/controls";
import { Card, Empty } from "../components/layout";
import { Copy } from "../components/share";
import { Paged } from "../components/states";
import { ownersInFull } from "../components/text";
import { count, day } from "../lib/format";
import type { Named } from "../lib/route";

export function Notices({ subject }: { subject: Named }) {
  const pager = queryPager(NoticesDocument, subject, (data) => data.deprecation?.notices);
  return (
    <Card title="Notices" note="One for each owner who has yet to move. Downwind sends none of them">
      <Paged name="notices" pager={pager} inputs={subject} empty={<Empty title="Nobody is left to tell" />}>
        {(notices) =>
          notices.map(({ owner, moveBy, subject, body, consumers }) => {
            const to = owner ? ownersInFull([owner]) : "No known owner";
            const summary = (
              <>
                <b>{to}</b>
                {count(consumers.length, "consumer")}
                <span class="push">Move by {day(moveBy)}</span>
              </>
            );
            return (
              <Fold key={to} name={`notice-${to}`} class="group" summary={summary}>
                <div class="pad stack">
                  <div class="row">
                    <b>{subject}</b>
                    <span class="push" />
                    <Copy label="Copy the notice" text={() => `${subject}\n\n${body}`} />
                  </div>
                  <pre>{body}</pre>
                </div>
              </Fold>
            );
          })
        }
      </Paged>
    </Card>
  );
}

import { ask, found, type PageRequest } from "../api/client";
import { MustChangeDocument, type MustChangePageFragment } from "../api/generated";
import { ConsumerCell } from "../components/consumer";
import { Card, Table } from "../components/layout";
import { Paged } from "../components/states";
import { Owners } from "../components/text";
import type { TimeWindow } from "../lib/window";

export function MustChange({ id, window, firstPage }: { id: string; window: TimeWindow; firstPage: MustChangePageFragment }) {
  const pager = async (page: PageRequest) => {
    if (!page.after) return firstPage;
    const { node } = await ask(MustChangeDocument, { id, window, ...page });
    return found(node?.__typename === "Column" ? node.impact.mustChange : null);
  };
  return (
    <Card title="Before it can be dropped" note="These name it or hold on to it">
      <Paged
        name="first"
        pager={pager}
        inputs={firstPage}
        size={5}
        empty={<p class="pad muted">Nothing that was seen has to change first.</p>}
      >
        {(consumers) => (
          <Table headings={["Consumer", "What to do", "Owners"]}>
            {consumers.map((consumer) => (
              <tr key={consumer.entity.id}>
                <td>
                  <ConsumerCell consumer={consumer} list="first" />
                </td>
                <td>{consumer.requiredChange}</td>
                <td>
                  <Owners owners={consumer.entity.owners} />
                </td>
              </tr>
            ))}
          </Table>
        )}
      </Paged>
    </Card>
  );
}

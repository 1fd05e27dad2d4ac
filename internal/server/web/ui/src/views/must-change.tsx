import { queryPager, startingWith } from "../api/client";
import { type ConsumerFragment, type ConsumersFragment, MustChangeDocument } from "../api/generated";
import { ConsumerCell } from "../components/consumer";
import { Card } from "../components/layout";
import { Paged } from "../components/states";
import { type Columns, Table } from "../components/table";
import { Owners } from "../components/text";
import type { TimeWindow } from "../lib/window";

const columns: Columns<ConsumerFragment> = {
  Consumer: (consumer) => <ConsumerCell consumer={consumer} list="first" />,
  "What to do": (consumer) => consumer.requiredChange,
  Owners: (consumer) => <Owners owners={consumer.entity.owners} />,
};

export function MustChange({ id, window, firstPage }: { id: string; window: TimeWindow; firstPage: ConsumersFragment }) {
  const rest = queryPager(MustChangeDocument, { id, window }, ({ node }) =>
    node?.__typename === "Column" ? node.impact.mustChange : null,
  );
  const pager = startingWith(firstPage, rest);
  return (
    <Card title="Before it can be dropped" note="These name it or hold on to it">
      <Paged
        name="first"
        pager={pager}
        inputs={firstPage}
        size={5}
        empty={<p class="pad muted">Nothing that was seen has to change first.</p>}
      >
        {(consumers) => <Table rows={consumers} rowKey={(consumer) => consumer.entity.id} columns={columns} />}
      </Paged>
    </Card>
  );
}

import { everything, queryPager } from "../api/client";
import { DeprecationsDocument, type DeprecationsQuery } from "../api/generated";
import { Meter } from "../components/bars";
import { Badge, Card, Empty, Heading } from "../components/layout";
import { Share } from "../components/share";
import { Paged } from "../components/states";
import { type Columns, numeric, Table } from "../components/table";
import { Dotted } from "../components/text";
import { sheet } from "../lib/download";
import { day, number, words } from "../lib/format";
import type { Params } from "../lib/route";
import { DeprecateButton, deprecationHref } from "./deprecate";
import { DeprecationView, gates, stages } from "./deprecation";

const pager = queryPager(DeprecationsDocument, {}, (data) => data.deprecations);

const columns: Columns<DeprecationsQuery["deprecations"]["nodes"][number]> = {
  "Column or dataset": (deprecation) => (
    <>
      <a class="entity" href={deprecationHref(deprecation)}>
        <Dotted name={deprecation.name} />
      </a>
      <small>{deprecation.replacement ? `Replaced by ${deprecation.replacement}` : "No replacement"}</small>
    </>
  ),
  Stage: ({ stage }) => <Badge tone={stages[stage]}>{words(stage)}</Badge>,
  Owner: ({ owner }) => owner,
  "Remove on": ({ removeOn }) => day(removeOn),
  "Moved or quiet": numeric(({ counts }) => {
    const done = counts.moved + counts.quiet;
    return (
      <Meter value={done} of={done + counts.left} tone="good">
        {number(done)} of {number(done + counts.left)}
      </Meter>
    );
  }),
  Removal: ({ removal }) => <Badge tone={gates[removal.state].tone}>{gates[removal.state].label}</Badge>,
};

const headings = [
  "name",
  "namespace",
  "removeOn",
  "replacement",
  "reason",
  "owner",
  "stage",
  "removal",
  "asOf",
  "left",
  "notStarted",
  "usingBoth",
  "excepted",
  "moved",
  "quiet",
] as const;

export function DeprecationsView({ params: { name, namespace } }: { params: Params }) {
  if (name) return <DeprecationView subject={{ name, namespace }} />;
  const rows = async () =>
    (await everything(pager)).map(({ counts, removal, ...rest }) => ({ ...rest, removal: removal.state, ...counts }));
  return (
    <>
      <Heading title="Deprecations" lead="What is being retired, and who has yet to move off it.">
        <Share file="deprecations" sheets={[sheet("deprecations", headings, rows)]} json={() => everything(pager)} />
        <DeprecateButton />
      </Heading>
      <Card title="By removal date">
        <Paged
          name="deprecations"
          pager={pager}
          inputs={null}
          empty={<Empty title="Nothing is deprecated">Deprecate a column or dataset, and the logs will show each consumer's move.</Empty>}
        >
          {(deprecations) => <Table rows={deprecations} rowKey={({ namespace, name }) => namespace + name} columns={columns} />}
        </Paged>
      </Card>
    </>
  );
}

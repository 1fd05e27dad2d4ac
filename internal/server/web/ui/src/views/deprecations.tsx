import { ask, everything, type PageRequest } from "../api/client";
import { DeprecationsDocument } from "../api/generated";
import { Meter } from "../components/bars";
import { Badge, Card, Empty, Heading, Table } from "../components/layout";
import { Share } from "../components/share";
import { Paged } from "../components/states";
import { Dotted } from "../components/text";
import { sheet } from "../lib/download";
import { day, number, words } from "../lib/format";
import type { Params } from "../lib/route";
import { DeprecateButton, deprecationHref } from "./deprecate";
import { DeprecationView, gates, stages } from "./deprecation";

const pager = async (page: PageRequest) => (await ask(DeprecationsDocument, page)).deprecations;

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
        <Share file="deprecations" sheets={[sheet("deprecations", [...headings], rows)]} json={() => everything(pager)} />
        <DeprecateButton />
      </Heading>
      <Card title="By removal date">
        <Paged
          name="deprecations"
          pager={pager}
          inputs={null}
          empty={<Empty title="Nothing is deprecated">Deprecate a column or dataset, and the logs will show each consumer's move.</Empty>}
        >
          {(deprecations) => (
            <Table headings={["Column or dataset", "Stage", "Owner", "Remove on", "#Moved or quiet", "Removal"]}>
              {deprecations.map(({ counts, stage, removal, ...deprecation }) => {
                const done = counts.moved + counts.quiet;
                return (
                  <tr key={deprecation.namespace + deprecation.name}>
                    <td>
                      <a class="entity" href={deprecationHref(deprecation)}>
                        <Dotted name={deprecation.name} />
                      </a>
                      <small>{deprecation.replacement ? `Replaced by ${deprecation.replacement}` : "No replacement"}</small>
                    </td>
                    <td>
                      <Badge tone={stages[stage]}>{words(stage)}</Badge>
                    </td>
                    <td>{deprecation.owner}</td>
                    <td>{day(deprecation.removeOn)}</td>
                    <td class="number">
                      {number(done)} of {number(done + counts.left)}
                      <Meter value={done} of={done + counts.left} tone="good" />
                    </td>
                    <td>
                      <Badge tone={gates[removal.state].tone}>{gates[removal.state].label}</Badge>
                    </td>
                  </tr>
                );
              })}
            </Table>
          )}
        </Paged>
      </Card>
    </>
  );
}

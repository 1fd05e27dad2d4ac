import { ask, everything, found } from "../api/client";
import { DatasetDocument } from "../api/generated";
import { useAnswer } from "../api/hooks";
import { Badge, Heading } from "../components/layout";
import { Share } from "../components/share";
import { Loaded } from "../components/states";
import { Crumbs, WindowPicker } from "../components/subject";
import { ownersInFull } from "../components/text";
import { type Params, reviewHref } from "../lib/route";
import { windowOf } from "../lib/window";
import { columnSheet, type Dataset, DatasetColumns, shownColumns } from "./columns";
import { Consumers, consumerSheet, consumersOf, questionOf } from "./consumers";
import { DeprecateButton, DeprecationBanner } from "./deprecate";
import { History } from "./history";
import { Doubts } from "./settle";
import { VerdictPanel } from "./verdict";

function about({ description, owners, aliases }: Dataset): string {
  const others = aliases.map((alias) => `${alias.name} in ${alias.namespace}`).join(", ");
  return [description, owners.length > 0 && `Owned by ${ownersInFull(owners)}`, others && `Also named ${others}`]
    .filter(Boolean)
    .join(" · ");
}

export function DatasetView({ params }: { params: Params }) {
  const variables = { name: params.name ?? "", namespace: params.namespace, window: windowOf(params) };
  const answer = useAnswer(async (signal) => found((await ask(DatasetDocument, variables, signal)).dataset), variables);
  return (
    <Loaded answer={answer}>
      {(dataset) => {
        const { id, name, namespace, impact, deprecation } = dataset;
        const question = questionOf(id, params);
        return (
          <>
            <Heading
              title={dataset.schema ? name.slice(dataset.schema.length + 1) : name}
              above={<Crumbs dataset={dataset} />}
              beside={
                <>
                  {dataset.isView && <Badge>View</Badge>}
                  {dataset.tier && <Badge tone="accent">Tier {dataset.tier}</Badge>}
                  {dataset.dropped && <Badge tone="bad">Dropped</Badge>}
                </>
              }
              lead={about(dataset)}
            >
              <WindowPicker />
              <Share
                file={name}
                sheets={[columnSheet(dataset, params), consumerSheet(question, impact)]}
                json={async () => ({
                  ...dataset,
                  columnUsage: shownColumns(dataset, params),
                  filter: question.filter,
                  consumers: await everything(consumersOf(question)),
                })}
              />
              {!deprecation && <DeprecateButton subject={dataset} />}
              <a class="button" href={reviewHref({ kind: "DATASET_REMOVED", namespace, dataset: name })}>
                Review a change
              </a>
            </Heading>
            {deprecation && <DeprecationBanner deprecation={deprecation} />}
            <VerdictPanel impact={impact} namespace={namespace} />
            <DatasetColumns dataset={dataset} params={params} />
            <Doubts id={id} window={question.window} impact={impact} />
            <Consumers id={id} subject={dataset} impact={impact} params={params} />
            <History id={id} dataset={dataset} params={params} />
          </>
        );
      }}
    </Loaded>
  );
}

import { ask, everything, found } from "../api/client";
import { ColumnDocument } from "../api/generated";
import { useAnswer } from "../api/hooks";
import { Icon } from "../components/icon";
import { Badge, Heading } from "../components/layout";
import { Share } from "../components/share";
import { Loaded } from "../components/states";
import { Crumbs, WindowPicker } from "../components/subject";
import { splitName } from "../lib/format";
import { datasetHref, type Params, reviewHref } from "../lib/route";
import { windowOf } from "../lib/window";
import { Consumers, consumerSheet, consumersOf, questionOf } from "./consumers";
import { DeprecateButton, DeprecationBanner } from "./deprecate";
import { History } from "./history";
import { Lineage } from "./lineage/lineage";
import { MustChange } from "./must-change";
import { Reads } from "./reads";
import { Doubts } from "./settle";
import { VerdictPanel } from "./verdict";

export function ColumnView({ params }: { params: Params }) {
  const variables = { name: params.name ?? "", namespace: params.namespace, window: windowOf(params) };
  const answer = useAnswer(async (signal) => found((await ask(ColumnDocument, variables, signal)).column), variables);
  return (
    <Loaded answer={answer}>
      {(column) => {
        const { id, dataset, impact, deprecation } = column;
        const { namespace } = dataset;
        const question = questionOf(id, params);
        const consumers = () => everything(consumersOf(question));
        return (
          <>
            <Heading
              title={column.name}
              above={
                <>
                  <Crumbs dataset={dataset} />
                  <Icon name="next" />
                  <a href={datasetHref(dataset)}>{splitName(dataset.name)[1]}</a>
                </>
              }
              beside={
                <>
                  {column.type && <Badge>{column.type}</Badge>}
                  {column.dropped && <Badge tone="bad">Dropped</Badge>}
                </>
              }
              lead={column.description}
            >
              <WindowPicker />
              <Share
                file={column.fullName}
                sheets={[consumerSheet(question, impact)]}
                json={async () => ({ ...column, filter: question.filter, consumers: await consumers() })}
              />
              {!deprecation && <DeprecateButton subject={{ name: column.fullName, namespace }} />}
              <a class="button" href={reviewHref({ kind: "COLUMN_REMOVED", namespace, dataset: dataset.name, column: column.name })}>
                Review a change
              </a>
            </Heading>
            {deprecation && <DeprecationBanner deprecation={deprecation} />}
            <VerdictPanel impact={impact} namespace={namespace} />
            <Doubts id={id} window={question.window} impact={impact} />
            <Lineage id={id} ways={impact.ends.nodes.map(({ path }) => path.map((hop) => hop.to.id))} params={params} />
            <MustChange id={id} window={question.window} firstPage={impact.mustChange} />
            <Consumers id={id} subject={{ name: column.fullName, namespace }} impact={impact} params={params} />
            <div class="split">
              <Reads id={id} namespace={namespace} span={impact.window} params={params} />
              <History id={id} dataset={dataset} params={params} />
            </div>
          </>
        );
      }}
    </Loaded>
  );
}

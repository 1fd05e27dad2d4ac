import { ask, everything, found, queryPager } from "../api/client";
import {
  type InputsFragment,
  PrincipalWorkloadsDocument,
  ReaderDocument,
  ReaderInputsDocument,
  type WorkloadFragment,
} from "../api/generated";
import { useAnswer } from "../api/hooks";
import { Badge, Card, Empty, Heading } from "../components/layout";
import { describe, NodeLink } from "../components/node";
import { Share } from "../components/share";
import { Loaded, Paged } from "../components/states";
import { WindowPicker } from "../components/subject";
import { type Columns, muted, numeric, Table } from "../components/table";
import { ExternalLink, none, numberOrNone, Owners, ownersInFull, When } from "../components/text";
import { sheet } from "../lib/download";
import { number } from "../lib/format";
import { columnHref, type Params } from "../lib/route";
import { type TimeWindow, windowOf } from "../lib/window";

interface Question {
  id: string;
  window: TimeWindow;
}

const inputColumns: Columns<InputsFragment["nodes"][number]> = {
  Dataset: (input) => (
    <div class="row">
      <NodeLink node={input.dataset} />
      {input.declared && <Badge>Declared</Badge>}
      {input.unobserved && <Badge tone="unseen">Unobserved</Badge>}
      {input.throughView && <Badge>Through a view</Badge>}
    </div>
  ),
  Columns: ({ dataset, columns, allColumns }) => (
    <div class="row">
      {allColumns === "CERTAIN" && <Badge>All</Badge>}
      {allColumns === "POSSIBLE" && <Badge tone="warn">Possibly any</Badge>}
      {columns.map(({ column }) => (
        <a key={column.name} href={columnHref({ name: column.fullName, namespace: dataset.namespace })}>
          {column.name}
        </a>
      ))}
    </div>
  ),
  Queries: numeric((input) => numberOrNone(input.queryCount)),
  "Last read": muted((input) => <When time={input.lastRead} />),
};

const workloadColumns: Columns<WorkloadFragment> = {
  Workload: (workload) => <NodeLink node={workload} />,
  Kind: (workload) => describe(workload).noun,
  Tool: (workload) => workload.tool ?? none,
  Owners: (workload) => <Owners owners={workload.owners} />,
};

function Workloads({ question }: { question: Question }) {
  const pager = queryPager(PrincipalWorkloadsDocument, question, ({ node }) => (node?.__typename === "Principal" ? node.workloads : null));
  return (
    <Card title="What ran under it">
      <Paged name="workloads" pager={pager} inputs={question} empty={<Empty title="Nothing was seen in this window" />}>
        {(workloads) => <Table rows={workloads} rowKey={(workload) => workload.id} columns={workloadColumns} />}
      </Paged>
    </Card>
  );
}

const headings = [
  "dataset",
  "namespace",
  "columns",
  "allColumns",
  "declared",
  "throughView",
  "unobserved",
  "queryCount",
  "lastRead",
] as const;

/** A job, dashboard, application, reader or account, and what it reads. */
export function ReaderView({ params }: { params: Params }) {
  const question = { id: params.id ?? "", window: windowOf(params) };
  const answer = useAnswer(async (signal) => found((await ask(ReaderDocument, question, signal)).node), question);
  const inputs = queryPager(ReaderInputsDocument, question, ({ node }) => (node && "inputs" in node ? node.inputs : null));
  const rows = async () =>
    (await everything(inputs)).map(({ dataset, columns, ...input }) => ({
      dataset: dataset.name,
      namespace: dataset.namespace,
      columns: columns.map(({ column }) => column.name).join(", "),
      ...input,
    }));
  return (
    <Loaded answer={answer}>
      {(node) => {
        const { name, namespace, noun } = describe(node);
        const workload = node.__typename === "Workload" ? node : null;
        const unlisted = workload ? workload.principals.totalCount - workload.principals.nodes.length : 0;
        const lead = workload && (
          <div class="row spaced">
            {workload.owners.length > 0 && <span>Owned by {ownersInFull(workload.owners)}</span>}
            {workload.principals.nodes.map((principal) => (
              <NodeLink key={principal.id} node={principal} />
            ))}
            {unlisted > 0 && <span>and {number(unlisted)} more</span>}
            <ExternalLink url={workload.url} />
          </div>
        );
        return (
          <>
            <Heading
              title={name}
              above={namespace}
              lead={lead}
              beside={
                <>
                  <Badge>{noun}</Badge>
                  {workload?.tool && <Badge>{workload.tool}</Badge>}
                  {workload?.tier && <Badge tone="accent">Tier {workload.tier}</Badge>}
                </>
              }
            >
              <WindowPicker />
              <Share
                file={name}
                sheets={[sheet("inputs", headings, rows)]}
                json={async () => ({ ...node, inputs: await everything(inputs) })}
              />
            </Heading>
            <Card title="What it reads">
              <Paged name="inputs" pager={inputs} inputs={question} size={50} empty={<Empty title="No read was seen in this window" />}>
                {(items) => <Table rows={items} rowKey={(input) => input.dataset.id} columns={inputColumns} />}
              </Paged>
            </Card>
            {node.__typename === "Principal" && <Workloads question={question} />}
          </>
        );
      }}
    </Loaded>
  );
}

import { Fragment } from "preact";
import { everything, queryPager } from "../api/client";
import {
  DatasetsDocument,
  type DatasetsQuery,
  NamespacesDocument,
  type NamespacesQuery,
  SearchDocument,
  type SearchQuery,
} from "../api/generated";
import { useQuery } from "../api/hooks";
import { Meter } from "../components/bars";
import { Badge, Card, Empty, useTitle } from "../components/layout";
import { describe, NodeLink } from "../components/node";
import { SearchBox } from "../components/search";
import { Share } from "../components/share";
import { Loaded, Paged } from "../components/states";
import { type Columns, muted, numeric, Table } from "../components/table";
import { none, numberOrNone, Owners, ownersInFull } from "../components/text";
import { sheet } from "../lib/download";
import { count, number, sum } from "../lib/format";
import { href, type Params } from "../lib/route";
import { Welcome } from "./welcome";

const hitColumns: Columns<SearchQuery["search"]["nodes"][number]> = {
  Name: ({ node, approximate }) => (
    <div class="row">
      <NodeLink node={node} />
      {approximate && <Badge>Similar spelling</Badge>}
    </div>
  ),
  Kind: (hit) => describe(hit.node).noun,
  Namespace: muted((hit) => hit.namespace),
};

function Results({ query }: { query: string }) {
  const pager = queryPager(SearchDocument, { query }, (data) => data.search);
  const all = () => everything(pager);
  const rows = async () => (await all()).map(({ node, ...hit }) => ({ id: node.id, ...hit }));
  return (
    <Card
      title={`Results for “${query}”`}
      tools={<Share file="search" sheets={[sheet("results", ["id", "kind", "fullName", "namespace", "approximate"], rows)]} json={all} />}
    >
      <Paged
        name="results"
        pager={pager}
        inputs={query}
        size={50}
        empty={<Empty title="Nothing has a name like that">Try fewer words, or the start of one.</Empty>}
      >
        {(hits) => <Table rows={hits} rowKey={(hit) => hit.node.id} columns={hitColumns} />}
      </Paged>
    </Card>
  );
}

type Dataset = DatasetsQuery["datasets"]["nodes"][number];

const datasetColumns = (shown: Dataset[]): Columns<Dataset> => ({
  Dataset: (dataset) => (
    <>
      <div class="row">
        <NodeLink node={dataset} />
        {dataset.isView && <Badge>View</Badge>}
        {dataset.nonProduction && <Badge hint="A copy for development or CI">Not production</Badge>}
        {dataset.dropped && <Badge tone="bad">Dropped</Badge>}
      </div>
      {shown.some((other) => other.namespace !== dataset.namespace) && <small>{dataset.namespace}</small>}
    </>
  ),
  Owners: (dataset) => <Owners owners={dataset.owners} />,
  Tier: (dataset) => dataset.tier ?? none,
  Columns: numeric((dataset) => number(dataset.columnCount)),
  "Declared consumers": numeric(({ usage }) => numberOrNone(usage.statedConsumers)),
  Queries: numeric(({ usage }) => <Meter value={usage.queryCount} of={Math.max(...shown.map((other) => other.usage.queryCount))} />),
});

function Datasets({ params: { namespace, schema } }: { params: Params }) {
  const pager = queryPager(DatasetsDocument, { namespace, schema }, (data) => data.datasets);
  const all = () => everything(pager);
  const rows = async () => (await all()).map(({ owners, usage, ...dataset }) => ({ ...dataset, ...usage, owners: ownersInFull(owners) }));
  const listed = sheet(
    "datasets",
    ["id", "name", "namespace", "isView", "columnCount", "dropped", "tier", "owners", "nonProduction", "statedConsumers", "queryCount"],
    rows,
  );
  return (
    <Card
      title={schema ?? namespace ?? "All datasets"}
      note="Use in the last 90 days"
      tools={<Share file="datasets" sheets={[listed]} json={all} />}
    >
      <Paged name="datasets" pager={pager} inputs={[namespace, schema]} empty={<Empty title="No dataset is known here" />}>
        {(datasets) => <Table rows={datasets} rowKey={(dataset) => dataset.id} columns={datasetColumns(datasets)} />}
      </Paged>
    </Card>
  );
}

function Tree({ namespaces, params }: NamespacesQuery & { params: Params }) {
  const branch = (label: string, datasets: number, namespace?: string, schema?: string) => (
    <a
      key={label}
      href={href("", { namespace, schema })}
      class={schema && "inner"}
      aria-current={!params.q && params.namespace === namespace && params.schema === schema}
    >
      {schema ? <bdi>{label}</bdi> : <b>{label}</b>}
      <span class="muted">{number(datasets)}</span>
    </a>
  );
  return (
    <nav class="card tree" aria-label="Namespaces and schemas">
      {branch("All datasets", sum(namespaces.map((namespace) => namespace.datasetCount)))}
      {namespaces
        .filter((namespace) => namespace.datasetCount > 0)
        .map(({ name, datasetCount, schemas }) => (
          <Fragment key={name}>
            {branch(name, datasetCount, name)}
            {schemas.nodes
              .toSorted((a, b) => Number(a.nonProduction) - Number(b.nonProduction))
              .map((schema) => schema.name && branch(schema.name, schema.datasetCount, name, schema.name))}
            {schemas.totalCount > schemas.nodes.length && (
              <small>{count(schemas.totalCount - schemas.nodes.length, "more schema")}: search to find them.</small>
            )}
          </Fragment>
        ))}
    </nav>
  );
}

export function CatalogView({ params }: { params: Params }) {
  useTitle("Catalog");
  const answer = useQuery(NamespacesDocument, {});
  return (
    <Loaded answer={answer}>
      {({ namespaces }) =>
        namespaces.length === 0 ? (
          <Welcome onFilled={answer.reload} />
        ) : (
          <>
            <div class="stack hero">
              <h1>Who is affected if this column changes?</h1>
              <SearchBox large />
              <p class="muted">
                {count(sum(namespaces.map((namespace) => namespace.columnCount)), "column")} in{" "}
                {count(sum(namespaces.map((namespace) => namespace.datasetCount)), "dataset")}, from declared lineage and query logs
              </p>
            </div>
            <div class="browse">
              <Tree namespaces={namespaces} params={params} />
              {params.q ? <Results query={params.q} /> : <Datasets params={params} />}
            </div>
          </>
        )
      }
    </Loaded>
  );
}

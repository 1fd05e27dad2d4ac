// The change that is to be reviewed. Its fields are in the address as they are typed, and `draft` marks one that has not been sent.
import type { ChangeKind, FileInput, ReviewInput } from "../api/generated";
import { NamespacesDocument } from "../api/generated";
import { useAction, useQuery } from "../api/hooks";
import { Input, Select, Tabs, TextArea } from "../components/controls";
import { Field, Form } from "../components/form";
import { Card } from "../components/layout";
import { oneOf, type Params, setParams } from "../lib/route";

/** What can be picked, with the fields that each change takes. */
const changes = {
  COLUMN_REMOVED: { label: "Remove a column", column: true, to: "" },
  COLUMN_RENAMED: { label: "Rename a column", column: true, to: "New name" },
  TYPE_CHANGED: { label: "Change a column's type", column: true, to: "New type" },
  MEANING_CHANGED: { label: "Change what a column means", column: true, to: "" },
  COLUMN_ADDED: { label: "Add a column", column: true, to: "" },
  DATASET_REMOVED: { label: "Remove a dataset", column: false, to: "" },
  DATASET_RENAMED: { label: "Rename a dataset", column: false, to: "New name" },
  GRAIN_CHANGED: { label: "Change what a row stands for", column: false, to: "New grain" },
  DATA_RESTATED: { label: "Restate stored data", column: false, to: "" },
} satisfies Partial<Record<ChangeKind, unknown>>;

const forms = { sql: "Paste a migration", change: "Pick a change", files: "Compare files" };
const formOf = (params: Params) => oneOf(params.form, forms) ?? (params.kind ? "change" : "sql");
const kindOf = (params: Params) => oneOf(params.kind, changes) ?? "COLUMN_REMOVED";
const draft = { draft: "yes" };

/** Files that would make a link too long stay in this tab, and the address has only their names. */
const longestInLink = 30_000;
const held = new Map<string, FileInput[]>();

function filesOf(param = ""): FileInput[] | undefined {
  try {
    const files: FileInput[] = held.get(param) ?? JSON.parse(param);
    return files.every((file) => typeof file.content === "string") ? files : undefined;
  } catch {
    return undefined;
  }
}

export function inputOf(params: Params): ReviewInput | null {
  const [namespace, dataset, column, to, subject] = ["namespace", "dataset", "column", "to", "subject"].map(
    (name) => params[name]?.trim() || undefined,
  );
  const common = { namespace, updates: params.updates?.split(",").flatMap((name) => name.trim() || []) };
  const [kind, base, head] = [kindOf(params), filesOf(params.base), filesOf(params.head)];
  if (params.draft) return null;
  switch (formOf(params)) {
    case "sql":
      return params.sql ? { ...common, sql: params.sql } : null;
    case "files":
      return head && (base || subject) ? { ...common, head, dataset, ...(base ? { base } : { subject }) } : null;
    case "change":
      return dataset
        ? { ...common, changes: [{ kind, dataset, column: changes[kind].column ? column : null, to: changes[kind].to ? to : null }] }
        : null;
  }
}

function Files({ label, param, params }: { label: string; param: string; params: Params }) {
  const action = useAction();
  async function choose(chosen: File[]) {
    const files = await Promise.all(chosen.map(async (file) => ({ name: file.name, content: await file.text() })));
    const whole = JSON.stringify(files);
    const value = whole.length > longestInLink ? JSON.stringify(files.map(({ name }) => ({ name, held: Date.now() }))) : whole;
    held.set(value, files);
    setParams({ ...draft, [param]: files.length > 0 ? value : null });
  }
  const names = filesOf(params[param])?.map((file) => file.name);
  return (
    <Field label={label}>
      <input
        type="file"
        data-param={param}
        multiple
        onChange={({ currentTarget }) => action.run(() => choose([...(currentTarget.files ?? [])]))}
      />
      <span class="button files">
        {action.error?.message ??
          names?.join(", ") ??
          (params[param] ? "These were too large for a link: choose them again" : "Choose files…")}
      </span>
    </Field>
  );
}

export function Proposal({ params }: { params: Params }) {
  const namespaces = useQuery(NamespacesDocument, {}).data?.namespaces.filter((namespace) => namespace.datasetCount > 0) ?? [];
  const form = formOf(params);
  const kind = kindOf(params);
  const field = (label: string, param: string, more: { required?: boolean; placeholder?: string; list?: string } = {}) => (
    <Field key={param} label={label}>
      <Input param={param} also={draft} {...more} />
    </Field>
  );
  function submit(values: Params) {
    if (!inputOf({ ...params, ...values, draft: undefined }))
      throw new Error("Choose the files after the change, and either those before it or a subject");
    setParams({ ...values, form, draft: null });
  }
  return (
    <Card
      title="The change"
      note="Nothing is run, and nothing is recorded"
      tools={<Tabs label="Form of the change" param="form" fallback={form} options={forms} />}
    >
      <div class="pad">
        <Form key={form} submit="See who is affected" onSubmit={submit}>
          {form === "sql" && (
            <Field label="Migration">
              <TextArea param="sql" also={draft} rows={5} placeholder="ALTER TABLE marts.orders DROP COLUMN channel;" required />
            </Field>
          )}
          {form === "change" && (
            <div class="fields">
              <Field label="Change">
                <Select
                  label="Change"
                  param="kind"
                  fallback={kind}
                  also={draft}
                  options={Object.entries(changes).map(([value, { label }]) => [value, label])}
                />
              </Field>
              {field("Dataset", "dataset", { required: true, placeholder: "marts.orders" })}
              {changes[kind].column && field("Column", "column", { required: true })}
              {changes[kind].to && field(changes[kind].to, "to", { required: true })}
            </div>
          )}
          {form === "files" && (
            <>
              <p class="muted">
                dbt artifacts, schema dumps, contracts, or the schema of a topic or a lake table, with all that it imports.
              </p>
              <div class="fields">
                <Files label="Before the change" param="base" params={params} />
                <Files label="After it" param="head" params={params} />
              </div>
              <div class="fields">
                {field("A registry's subject, in place of the files before", "subject")}
                {field("The topic or table that a schema is of", "dataset")}
              </div>
            </>
          )}
          <div class="fields">
            {field("Warehouse, if the names do not settle it", "namespace", { list: "namespaces" })}
            {field("Consumers whose code changes too, parted by commas", "updates")}
            <datalist id="namespaces">
              {namespaces.map(({ name }) => (
                <option key={name} value={name} />
              ))}
            </datalist>
          </div>
        </Form>
      </div>
    </Card>
  );
}

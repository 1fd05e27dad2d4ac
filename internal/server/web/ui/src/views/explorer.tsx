import { useState } from "preact/hooks";
import { type Reply, send } from "../api/client";
import { type ArgumentFragment, SchemaDocument } from "../api/generated";
import { useQuery } from "../api/hooks";
import { Input, Select, TextArea } from "../components/controls";
import { Field, Form } from "../components/form";
import { Badge, Card, Empty, Heading } from "../components/layout";
import { Share } from "../components/share";
import { Loaded } from "../components/states";
import { prose } from "../components/text";
import { count } from "../lib/format";
import { hrefWith, type Params } from "../lib/route";

const example = `{
  unobservedPrincipals(first: 5) {
    totalCount
    nodes {
      principal { name }
      queryCount
      lastSeen
    }
  }
}`;

interface TypeRef {
  kind: string;
  name: string | null;
  ofType?: TypeRef | null;
}

function TypeName({ type: { kind, name, ofType } }: { type: TypeRef }) {
  if (!ofType) return <a href={hrefWith({ type: name, find: null })}>{name}</a>;
  return kind === "LIST" ? (
    <>
      [<TypeName type={ofType} />]
    </>
  ) : (
    <>
      <TypeName type={ofType} />!
    </>
  );
}

interface Member {
  name: string | null;
  description?: string | null;
  type?: TypeRef;
  defaultValue?: string | null;
  args?: ArgumentFragment[];
}

function Signature({ member: { name, type, defaultValue } }: { member: Member }) {
  return (
    <code>
      <b>{name}</b>
      {type && (
        <>
          : <TypeName type={type} />
        </>
      )}
      {defaultValue && ` = ${defaultValue}`}
    </code>
  );
}

function Docs({ params }: { params: Params }) {
  const answer = useQuery(SchemaDocument, {});
  const types = answer.data?.__schema.types.filter((type) => !type.name?.startsWith("__")) ?? [];
  const names = types.map((type) => type.name ?? "").sort();
  const shown = params.type ?? "Query";
  const type = types.find((type) => type.name === shown);
  const wanted = params.find?.trim().toLowerCase();
  const members = (wanted ? types : type ? [type] : [])
    .flatMap(({ name, fields, inputFields, enumValues }) =>
      [...(fields ?? []), ...(inputFields ?? []), ...(enumValues ?? [])].map((member): Member & { of: string | null } => ({
        ...member,
        of: name,
      })),
    )
    .filter((member) => !wanted || `${member.of}.${member.name} ${member.description}`.toLowerCase().includes(wanted));
  // A field that has it in its name comes before one that only speaks of it.
  if (wanted) members.sort((a, b) => Number(b.name?.toLowerCase().includes(wanted)) - Number(a.name?.toLowerCase().includes(wanted)));
  return (
    <Card
      title="Schema"
      tools={
        <Select
          label="Type"
          param="type"
          fallback={shown}
          also={{ find: null }}
          options={Object.fromEntries(names.map((name) => [name, name]))}
        />
      }
    >
      <div class="filters">
        <Input label="Search the fields" param="find" />
      </div>
      <Loaded answer={answer}>
        {() => (
          <div class="docs" key={shown}>
            <p>{wanted ? count(members.length, "field") : type ? prose(type.description) : "The schema has no such type."}</p>
            {!wanted && type?.possibleTypes?.length ? (
              <p class="row">
                One of{" "}
                {type.possibleTypes.map(({ name }) => (
                  <TypeName key={name} type={{ kind: "OBJECT", name }} />
                ))}
              </p>
            ) : null}
            {members.map((member) => (
              <div key={`${member.of}.${member.name}`}>
                {wanted && (
                  <code>
                    <TypeName type={{ kind: "OBJECT", name: member.of }} />.
                  </code>
                )}
                <Signature member={member} />
                <p class="muted">{prose(member.description)}</p>
                {member.args?.map((argument) => (
                  <small key={argument.name}>
                    <Signature member={argument} /> {prose(argument.description)}
                  </small>
                ))}
              </div>
            ))}
          </div>
        )}
      </Loaded>
    </Card>
  );
}

function parseVariables(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? "{}");
  } catch (error) {
    throw new Error(`The variables are not JSON: ${(error as Error).message}`);
  }
}

/** A query from the address waits for Run, since a link could hold a mutation. */
export function ExplorerView({ params }: { params: Params }) {
  const [last, setLast] = useState<{ request: string; reply: Reply<unknown> }>();
  // An empty parameter is left out of the address, so `edited` keeps the example from coming back.
  const fallback = params.edited ? "" : example;
  const request = JSON.stringify([params.query ?? fallback, params.variables]);
  const reply = last?.reply;
  async function run({ query = "", variables }: Params) {
    setLast({ request, reply: await send(query, parseVariables(variables)) });
  }
  return (
    <>
      <Heading title="API explorer" lead="Everything on these pages comes from /graphql. Ctrl+Enter runs the query.">
        <Share file="response" json={() => reply ?? null} />
      </Heading>
      <div class="explorer">
        <Card title="Request">
          <div class="pad">
            <Form submit="Run" onSubmit={run}>
              <Field label="Query">
                <TextArea param="query" rows={16} fallback={fallback} also={{ edited: "yes" }} required />
              </Field>
              <Field label="Variables, as JSON">
                <TextArea param="variables" rows={5} placeholder="{}" />
              </Field>
            </Form>
          </div>
        </Card>
        <Card
          title="Response"
          note={last && last.request !== request && "To an earlier request"}
          tools={reply?.errors && <Badge tone="bad">{count(reply.errors.length, "error")}</Badge>}
        >
          {reply ? (
            <pre class="result">{JSON.stringify(reply, null, 2)}</pre>
          ) : (
            <div class="result">
              <Empty title="Run the query to see its answer" />
            </div>
          )}
        </Card>
        <Docs params={params} />
      </div>
    </>
  );
}

import { useEffect } from "preact/hooks";
import { ask } from "../api/client";
import { NamespacesDocument } from "../api/generated";
import { useSession } from "../api/session";
import { Card, Heading } from "../components/layout";

const ingest = `downwind ingest --server ${location.origin} --namespace snowflake://acme`;

const steps = [
  {
    title: "Load what is declared",
    text: "dbt artifacts, OpenLineage events or DDL. The kind of each file is detected.",
    command: `${ingest} target/manifest.json`,
  },
  {
    title: "Load what really ran",
    text: "Query logs show the readers that nobody declared.",
    command: `${ingest} query_history.csv`,
  },
  {
    title: "Keep it current",
    text: "Point your OpenLineage producers at this server.",
    command: `export OPENLINEAGE_URL=${location.origin}`,
  },
  { title: "Or look around first", text: "The demo serves a sample company from a store of its own.", command: "downwind demo" },
];

const tokenStep = {
  title: "Get a token that may ingest",
  text: "Make it on the server's machine. Commands and producers then send it.",
  command: "downwind token create loader --scope ingest\nexport DOWNWIND_TOKEN=… OPENLINEAGE_API_KEY=…",
};

const lookEvery = 2000;

/** It keeps looking, since the reader is about to run one of these commands. */
export function Welcome({ onFilled }: { onFilled: () => void }) {
  const { session } = useSession();
  useEffect(() => {
    const look = () =>
      document.hidden ||
      ask(NamespacesDocument, {}).then(
        ({ namespaces }) => namespaces.length > 0 && onFilled(),
        () => {},
      );
    const timer = setInterval(look, lookEvery);
    return () => clearInterval(timer);
  }, []);
  return (
    <div class="narrow stack">
      <Heading
        title="This store is empty"
        lead="Downwind joins declared lineage with query logs, to say who is affected if a column changes."
      />
      {(session?.required ? [tokenStep, ...steps] : steps).map(({ title, text, command }) => (
        <Card key={title} title={title} note={text}>
          <div class="pad">
            <pre>{command}</pre>
          </div>
        </Card>
      ))}
    </div>
  );
}

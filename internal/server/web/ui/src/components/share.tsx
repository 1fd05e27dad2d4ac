import { createContext } from "preact";
import { useContext, useState } from "preact/hooks";
import type { GapsFragment } from "../api/generated";
import { useAction } from "../api/hooks";
import { csv, download, type Sheet } from "../lib/download";
import { type Changes, hrefWith } from "../lib/route";
import { Icon } from "./icon";

/** The parameters that keep a copied link on the days that the view shows now. */
export const Pinned = createContext<Changes>({});

/** The clipboard exists only on localhost and over HTTPS. Elsewhere the text is offered for copying by hand. */
export function Copy({ label, text }: { label: string; text: () => string }) {
  const [done, setDone] = useState(false);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text());
      setDone(true);
      setTimeout(() => setDone(false), 1500);
    } catch {
      prompt(label, text());
    }
  }
  return (
    <button type="button" onClick={copy}>
      <Icon name={done ? "check" : "link"} />
      {label}
    </button>
  );
}

export function CopyLink() {
  const pinned = useContext(Pinned);
  return <Copy label="Copy link" text={() => new URL(hrefWith(pinned), location.href).href} />;
}

/** CSV has no other room for what an answer could not see, so each row carries it. */
export const gapsCell = ({ gaps }: GapsFragment): string => [...new Set(gaps.map((gap) => gap.code))].join(" ");

/** A view's address, and its exports. */
export function Share({ file, sheets = [], json }: { file: string; sheets?: Sheet[]; json: () => unknown }) {
  const action = useAction();
  const save = (label: string, name: string, type: string, text: () => Promise<string>) => (
    <button
      key={label}
      type="button"
      aria-label={`Export ${label}`}
      disabled={action.busy}
      onClick={() => action.run(async () => download(name, type, await text()))}
    >
      <Icon name="download" />
      {label}
    </button>
  );
  return (
    <>
      {action.error && <span role="alert">The export failed: {action.error.message}</span>}
      <div class="joined">
        <CopyLink />
        {sheets.map((sheet) =>
          sheets.length > 1
            ? save(`CSV of ${sheet.name}`, `${file}-${sheet.name}.csv`, "text/csv", () => csv(sheet))
            : save("CSV", `${file}.csv`, "text/csv", () => csv(sheet)),
        )}
        {save("JSON", `${file}.json`, "application/json", async () => `${JSON.stringify(await json(), null, 2)}\n`)}
      </div>
    </>
  );
}

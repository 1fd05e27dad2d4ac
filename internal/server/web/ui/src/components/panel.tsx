// Dialogs. The one that is open is named in the address.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { recorded } from "../api/hooks";
import { go, hrefWith, type Params, setParams, useParams } from "../lib/route";
import { ForAdmins } from "./caller";
import { Form } from "./form";
import { Icon, IconButton } from "./icon";
import { CopyLink } from "./share";

const close = () => setParams({ panel: null });

function Dialog({ title, side, children }: { title: string; side?: boolean; children: ComponentChildren }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>(side ? "h2" : "form :is(input, button)")?.focus();
  }, []);
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: a click on the backdrop is the pointer's Escape.
    <dialog
      ref={dialog}
      class={side ? "side" : undefined}
      aria-label={title}
      onClose={close}
      onClick={(event) => side && event.target === dialog.current && dialog.current?.close()}
    >
      <div class="stack">
        <header>
          <h2 tabIndex={-1}>{title}</h2>
          {side && <CopyLink />}
          <IconButton icon="close" label="Close" onClick={() => dialog.current?.close()} />
        </header>
        {children}
      </div>
    </dialog>
  );
}

interface PanelProps {
  /** Tells it from every other in the view. */
  name: string;
  title: string;
  /** What the button shows. */
  label: ComponentChildren;
  children: ComponentChildren;
}

/** A button and its dialog. One that is opened by a name slides in from the side. */
export function Panel({ name, title, label, side, children }: PanelProps & { side?: boolean }) {
  const open = useParams().panel === name;
  return (
    <>
      <button
        type="button"
        class={side ? "name" : undefined}
        aria-haspopup="dialog"
        aria-label={side ? undefined : title}
        onClick={() => go(hrefWith({ panel: name }))}
      >
        {label}
      </button>
      {open && (
        <Dialog title={title} side={side}>
          {children}
        </Dialog>
      )}
    </>
  );
}

interface ActionProps extends PanelProps {
  submit: string;
  /** Gives a sentence that says what was recorded. */
  record: (values: Params) => Promise<string>;
  /** Where to go afterwards, if not back to the same view. */
  next?: () => string;
}

/** A button and its form, which records something. */
export function Action({ submit, record, next, children, ...panel }: ActionProps) {
  async function onSubmit(values: Params) {
    const message = await record(values);
    close();
    if (next) go(next());
    recorded.set([...recorded.get(), message]);
  }
  return (
    <Panel {...panel}>
      <ForAdmins>
        <Form submit={submit} onSubmit={onSubmit}>
          {children}
        </Form>
      </ForAdmins>
    </Panel>
  );
}

/** Says what was last recorded, without moving anything on the page. */
export function Recorded() {
  const all = recorded.use();
  const [dismissed, setDismissed] = useState(0);
  useLayoutEffect(() => {
    const dismiss = () => setDismissed(all.length);
    addEventListener("hashchange", dismiss);
    return () => removeEventListener("hashchange", dismiss);
  }, [all.length]);
  return (
    <div role="status">
      {all.length > dismissed && (
        <div class="card toast good">
          <Icon name="check" />
          <p>{all.at(-1)}</p>
          <IconButton icon="close" label="Dismiss" onClick={() => setDismissed(all.length)} />
        </div>
      )}
    </div>
  );
}

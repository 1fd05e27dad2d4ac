import type { ComponentChildren } from "preact";
import { useAction } from "../api/hooks";
import { daysFromNow, sentence } from "../lib/format";
import type { Params } from "../lib/route";
import { entriesOf, type Options } from "./controls";

export function Field({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child.
    <label class="field">
      <span>{label}</span>
      {children}
    </label>
  );
}

interface Labelled {
  label: string;
  name: string;
}

export function TextField({ label, name, value, optional, hint }: Labelled & { value?: string | null; optional?: boolean; hint?: string }) {
  return (
    <Field label={optional ? `${label} (optional)` : label}>
      <input name={name} defaultValue={value ?? undefined} placeholder={hint} required={!optional} />
    </Field>
  );
}

/** Its default is a date, or a number of days from now. */
export function DayField({ label, name, value }: Labelled & { value: string | number }) {
  return (
    <Field label={label}>
      <input name={name} type="date" defaultValue={typeof value === "number" ? daysFromNow(value) : value} required />
    </Field>
  );
}

export function ChoiceField({ label, name, options, value }: Labelled & { options: Options; value?: string }) {
  return (
    <Field label={label}>
      <select name={name}>
        {entriesOf(options).map(([key, text]) => (
          <option key={key} value={key} selected={key === value}>
            {text}
          </option>
        ))}
      </select>
    </Field>
  );
}

/** Values are trimmed, since names get pasted with spaces. Blank ones are left out. */
export function Form(props: { submit: string; onSubmit: (values: Params) => unknown; children: ComponentChildren }) {
  const action = useAction();
  return (
    <form
      onKeyDown={(event) => {
        if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        event.currentTarget.requestSubmit();
      }}
      onSubmit={(event) => {
        event.preventDefault();
        const values = [...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value).trim()]);
        action.run(async () => props.onSubmit(Object.fromEntries(values.filter(([, value]) => value))));
      }}
    >
      {props.children}
      {action.error && <p role="alert">{sentence(action.error.message)}</p>}
      <button type="submit" class="primary" disabled={action.busy}>
        {props.submit}
      </button>
    </form>
  );
}

// Controls whose value is a parameter of the address.
import type { ComponentChildren } from "preact";
import { type Changes, hrefWith, setParams, useListed, useParams } from "../lib/route";

/** A key is the parameter's value, and "" the default. Keys that are numbers need a list, since an object would sort them. */
export type Options = Record<string, string> | [string, string][];

export const entriesOf = (options: Options): [string, string][] => (Array.isArray(options) ? options : Object.entries(options));

interface Bound {
  param: string;
  /** What is shown while the address has no value. */
  fallback?: string;
  /** Other parameters that change with it. */
  also?: Changes;
}

function useBound({ param, fallback = "", also }: Bound) {
  const onInput = (event: { currentTarget: { value: string } }) => setParams({ ...also, [param]: event.currentTarget.value });
  return { name: param, value: useParams()[param] ?? fallback, onInput };
}

interface TextProps extends Bound {
  placeholder?: string;
  required?: boolean;
}

export function Input({ label, list, ...props }: TextProps & { label?: string; list?: string }) {
  return (
    <input
      {...useBound(props)}
      type="text"
      aria-label={label}
      list={list}
      placeholder={props.placeholder ?? label}
      required={props.required}
      spellcheck={false}
      autocapitalize="off"
    />
  );
}

export function TextArea({ rows, ...props }: TextProps & { rows: number }) {
  return <textarea {...useBound(props)} rows={rows} placeholder={props.placeholder} required={props.required} spellcheck={false} />;
}

export function Select({ label, options, ...props }: Bound & { label: string; options: Options }) {
  const bound = useBound(props);
  const entries = entriesOf(options);
  return (
    <select {...bound} aria-label={label}>
      {!entries.some(([value]) => value === bound.value) && <option value={bound.value}>{bound.value}</option>}
      {entries.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function Tabs({ label, options, ...props }: Bound & { label: string; options: Options }) {
  const chosen = useBound(props).value;
  return (
    <nav class="tabs" aria-label={label}>
      {entriesOf(options).map(([value, text]) => (
        <a key={value} href={hrefWith({ ...props.also, [props.param]: value })} aria-current={chosen === value}>
          {text}
        </a>
      ))}
    </nav>
  );
}

export function Toggle({ param, children }: { param: string; children: ComponentChildren }) {
  const on = Boolean(useParams()[param]);
  return (
    <button type="button" aria-pressed={on} onClick={() => setParams({ [param]: on ? null : "yes" })}>
      {children}
    </button>
  );
}

/** Its content is made only while it is open. */
export function Fold(props: { name: string; class: string; summary: ComponentChildren; children: ComponentChildren }) {
  const [open, setOpen] = useListed("unfold", props.name);
  return (
    <details class={props.class} open={open} onToggle={(event) => event.currentTarget.open !== open && setOpen(!open)}>
      <summary>{props.summary}</summary>
      {open && props.children}
    </details>
  );
}

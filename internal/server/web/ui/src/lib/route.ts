// All of a view's state is in the address's fragment, so that it can be shared and never reaches a server's log.
// A control shows its parameter and changes it, and keeps nothing of its own. So reloading, sharing and going back all work in one way.
import { observable } from "./observable";
import { arrive } from "./scroll";

export type Params = Partial<Record<string, string>>;
export type Changes = Record<string, string | null | undefined>;

export interface Route {
  view: string;
  params: Params;
}

function parse(address: string): Route {
  const [, view = "", query = ""] = address.match(/^#\/([^?]*)\??(.*)$/) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

const route = observable(parse(location.hash));
const current = route.get;

export const useRoute = route.use;
export const useParams = (): Params => route.use().params;

/** What a view is about. A new subject starts afresh, so that one column's answer is never shown under another's name. */
export const subjectOf = ({ view, params }: Route): string =>
  JSON.stringify([view, params.name && [params.name, params.namespace], params.id]);

function follow(): void {
  const before = subjectOf(current());
  route.set(parse(location.hash));
  arrive(before !== subjectOf(current()));
}
addEventListener("hashchange", follow);
follow();

export function href(view: string, params: Changes = {}): string {
  const query = new URLSearchParams(Object.entries(params).filter((entry): entry is [string, string] => Boolean(entry[1])));
  return `#/${view}${query.size > 0 ? `?${query.toString().replace(/%(3A|2F|2C)/g, decodeURIComponent)}` : ""}`;
}

/** The present view, with some parameters changed. */
export function hrefWith(changes: Changes): string {
  const { view, params } = current();
  return href(view, { ...params, ...changes });
}

export function go(address: string): void {
  history.pushState(null, "", address);
  follow();
}

/** Changes parameters without adding to the history. */
export function setParams(changes: Changes): void {
  route.set(parse(hrefWith(changes)));
  try {
    history.replaceState(history.state, "", hrefWith({}));
  } catch {
    // Safari refuses too many in a row, as fast typing makes.
    setTimeout(() => setParams({}), 1000);
  }
}

/** A parameter that lists things, such as the groups that are open. */
export function useListed(param: string, item: string): [boolean, (listed: boolean) => void] {
  const items = () => current().params[param]?.split(",") ?? [];
  const encoded = encodeURIComponent(item);
  useParams();
  const set = (listed: boolean) =>
    setParams({ [param]: [...items().filter((other) => other !== encoded), ...(listed ? [encoded] : [])].join(",") });
  return [items().includes(encoded), set];
}

export interface Named {
  name: string;
  namespace?: string | null;
}

/** The window goes along from one answer to the next. */
function subjectHref(view: string, subject: Changes): string {
  const { days, since, until } = current().params;
  return href(view, { ...subject, days, since, until });
}

export const reviewHref = (change: Changes): string => subjectHref("review", change);

export function datasetHref({ name, namespace }: Named): string {
  return subjectHref("dataset", { name, namespace });
}

export function columnHref({ name, namespace }: Named): string {
  return subjectHref("column", { name, namespace });
}

export function readerHref(id: string): string {
  return subjectHref("reader", { id });
}

/** A parameter, if it is one of the values allowed. */
export function oneOf<Value extends string>(text: string | undefined, allowed: Record<Value, unknown>): Value | undefined {
  return text !== undefined && Object.hasOwn(allowed, text) ? (text as Value) : undefined;
}

import type { OwnerFragment } from "../api/generated";
import { fromNow, number, splitName } from "../lib/format";
import { Icon } from "./icon";

export const none = <span class="faint">–</span>;

export const numberOrNone = (n: number) => (n > 0 ? number(n) : none);

export function When({ time }: { time: string | null | undefined }) {
  if (!time) return none;
  return (
    <time dateTime={time} title={new Date(time).toUTCString()}>
      {fromNow(time)}
    </time>
  );
}

/** A dotted name, with the weight on its last part. */
export function Dotted({ name }: { name: string }) {
  const [qualifier, last] = splitName(name);
  return (
    <bdi>
      <span class="muted">{qualifier}</span>
      {last}
    </bdi>
  );
}

/** Addresses come from logs and metadata, so only http and https make a link. */
export function ExternalLink({ url }: { url: string | null | undefined }) {
  if (!url || !/^https?:\/\//i.test(url)) return null;
  return (
    <a class="external" href={url} target="_blank" rel="noopener noreferrer">
      Open its page
      <Icon name="out" />
    </a>
  );
}

export function Owners({ owners }: { owners: OwnerFragment[] }) {
  if (owners.length === 0) return none;
  return <span title={owners.flatMap((owner) => owner.contact ?? []).join(", ")}>{owners.map((owner) => owner.name).join(", ")}</span>;
}

export function ownersInFull(owners: OwnerFragment[]): string {
  return owners.map(({ name, contact }) => (contact && contact !== name ? `${name} (${contact})` : name)).join(", ");
}

/** A name that may not fit. It loses its middle, since names often differ only at their ends. */
export function Clipped({ name }: { name: string }) {
  const letters = [...name];
  const cut = Math.max(0, letters.length - 12);
  return (
    <bdi class="clipped" title={name}>
      <span>{letters.slice(0, cut).join("")}</span>
      <span>{letters.slice(cut).join("")}</span>
    </bdi>
  );
}

/** The server's sentences mark code with backticks. */
export function prose(text: string | null | undefined) {
  return text?.split("`").map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part));
}

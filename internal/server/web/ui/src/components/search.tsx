import { useEffect, useId, useRef, useState } from "preact/hooks";
import { ask } from "../api/client";
import { SearchDocument } from "../api/generated";
import { useAnswer } from "../api/hooks";
import { number } from "../lib/format";
import { go, href, useParams } from "../lib/route";
import { Icon } from "./icon";
import { describe, NodeName } from "./node";

const suggestions = 8;
const typingPause = 80;

async function suggest(query: string, signal: AbortSignal) {
  if (query === "") return null;
  await new Promise((resolve) => setTimeout(resolve, typingPause));
  return (await ask(SearchDocument, { query, first: suggestions }, signal)).search;
}

function isShortcut(event: KeyboardEvent): boolean {
  const typing = event.target instanceof Element && event.target.matches("input, textarea, select");
  return event.ctrlKey || event.metaKey ? event.key === "k" : event.key === "/" && !typing;
}

/** A combobox. Enter opens the chosen suggestion, or the full results while there is none. */
export function SearchBox({ large }: { large?: boolean }) {
  const asked = useParams().q ?? "";
  const [text, setText] = useState(asked);
  const [chosen, setChosen] = useState(0);
  const [focused, setFocused] = useState(false);
  const input = useRef<HTMLInputElement>(null);
  const id = useId();
  const query = text.trim();
  const { data, error, loading } = useAnswer((signal) => suggest(query, signal), query);
  const hits = data?.nodes ?? [];
  const allResults = href("", { q: query });
  const addresses = [...hits.map((hit) => describe(hit.node).href), allResults];
  const open = focused && query !== "";

  useEffect(() => {
    if (large && !asked) input.current?.focus({ preventScroll: true });
    const listen = (event: KeyboardEvent) => {
      if (!isShortcut(event)) return;
      event.preventDefault();
      input.current?.focus();
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, [large]);

  useEffect(() => setText(asked), [asked]);

  /** The full results keep their query in the box. */
  function leave(address: string | undefined) {
    type(address === allResults && large ? query : "");
    setFocused(false);
  }

  function type(value: string) {
    setText(value);
    setChosen(0);
    setFocused(true);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (!open || event.isComposing) return;
    if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      setChosen((at) => (at + (event.key === "ArrowDown" ? 1 : addresses.length - 1)) % addresses.length);
    } else if (event.key === "Enter") {
      const address = (!loading && addresses[chosen]) || allResults;
      go(address);
      leave(address);
    } else if (event.key === "Escape") {
      type("");
    }
  }

  const option = (at: number) => ({
    id: `${id}-${at}`,
    role: "option" as const,
    href: addresses[at],
    tabIndex: -1,
    "aria-selected": at === chosen,
    onMouseDown: (event: Event) => event.preventDefault(),
    onClick: () => setTimeout(() => leave(addresses[at])),
  });

  return (
    <search class={large ? "search large" : "search"}>
      <Icon name="search" />
      <input
        ref={input}
        type="text"
        role="combobox"
        aria-label="Search"
        aria-autocomplete="list"
        aria-expanded={open}
        aria-controls={id}
        aria-activedescendant={open ? `${id}-${chosen}` : undefined}
        placeholder={large ? "Search columns, tables, dashboards and accounts" : "Search"}
        autocomplete="off"
        spellcheck={false}
        value={text}
        onInput={(event) => type(event.currentTarget.value)}
        onKeyDown={onKeyDown}
        onFocus={() => setFocused(true)}
        onBlur={() => setFocused(false)}
      />
      <kbd>/</kbd>
      {open && (
        <div class="card hits" id={id} role="listbox" aria-label="Suggestions" aria-busy={loading}>
          {hits.map((hit, at) => (
            <a key={hit.node.id} {...option(at)}>
              <NodeName node={hit.node} />
              <small class="push">
                {describe(hit.node).noun} · {hit.namespace}
              </small>
            </a>
          ))}
          {hits.length > 0 ? (
            <a {...option(hits.length)}>
              <small>All results ({number(data?.totalCount ?? 0)})</small>
            </a>
          ) : (
            <p class="muted">{error?.message ?? (loading ? "Searching…" : "Nothing has a name like that.")}</p>
          )}
        </div>
      )}
    </search>
  );
}

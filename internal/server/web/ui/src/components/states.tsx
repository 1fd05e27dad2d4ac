import type { ComponentChildren } from "preact";
import { atLeast, type Pager } from "../api/client";
import { type Answer, useAnswer } from "../api/hooks";
import { ApiError } from "../api/http";
import { number, sentence } from "../lib/format";
import { hrefWith, setParams, useParams } from "../lib/route";
import { Icon } from "./icon";

const titles: Partial<Record<string, string>> = { NOT_FOUND: "Not found", AMBIGUOUS: "Which one?" };

/** A candidate ends with its namespace in brackets, where the candidates' differ. */
function candidateHref(candidate: string): string {
  const [, name = candidate, namespace] = candidate.match(/^(.*) \(([^()]*)\)$/s) ?? [];
  return hrefWith({ name, namespace });
}

function Failure({ error, retry }: { error: Error; retry: () => void }) {
  const { code, candidates } = error instanceof ApiError ? error : new ApiError("");
  const linked = useParams().name !== undefined && candidates.length > 0;
  return (
    <div class="empty failure" role="alert">
      <Icon name="warning" />
      <strong>{titles[code] ?? "This could not be answered"}</strong>
      <p>{sentence(linked ? error.message.replace(candidates.join(", "), "these") : error.message)}</p>
      {linked &&
        candidates.map((candidate) => (
          <a key={candidate} href={candidateHref(candidate)}>
            {candidate}
          </a>
        ))}
      {code !== "AMBIGUOUS" && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

/** An old answer stays, dimmed, while a new one is on its way. */
export function Loaded<Data>({ answer, children }: { answer: Answer<Data>; children: (data: Data) => ComponentChildren }) {
  if (answer.error) return <Failure error={answer.error} retry={answer.reload} />;
  if (answer.data === undefined) {
    return (
      <div class="skeleton" role="status" aria-busy="true" aria-label="Loading">
        <i />
        <i />
        <i />
      </div>
    );
  }
  return (
    <div class="loaded" aria-busy={answer.loading}>
      {children(answer.data)}
    </div>
  );
}

interface PagedProps<Item> {
  /** Tells it from the view's other lists in the address, which holds how many rows it shows. */
  name: string;
  pager: Pager<Item>;
  /** The list loads again when this changes. */
  inputs: unknown;
  size?: number;
  empty: ComponentChildren;
  children: (items: Item[]) => ComponentChildren;
}

const morePerPress = 100;

/** A list that grows a page at a time, and always says how much of it is shown. */
export function Paged<Item>({ name, pager, inputs, size = 25, empty, children }: PagedProps<Item>) {
  const param = `rows.${name}`;
  const wanted = Math.max(size, Math.floor(Number(useParams()[param])) || 0);
  const answer = useAnswer(() => atLeast(pager, wanted), [inputs, wanted]);
  return (
    <Loaded answer={answer}>
      {({ nodes, totalCount, pageInfo }) =>
        totalCount === 0 ? (
          empty
        ) : (
          <>
            {children(nodes)}
            {pageInfo.hasNextPage && (
              <footer class="more">
                {number(nodes.length)} of {number(totalCount)}
                <button type="button" disabled={answer.loading} onClick={() => setParams({ [param]: String(nodes.length + morePerPress) })}>
                  Show more
                </button>
              </footer>
            )}
          </>
        )
      }
    </Loaded>
  );
}

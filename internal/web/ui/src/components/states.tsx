import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { ApiError, type Page, type Pager, setToken } from "../api/client";
import { type Answer, useAction, useAnswer } from "../api/hooks";
import { number, sentence } from "../lib/format";
import { href } from "../lib/route";
import { Field, Form } from "./controls";
import { Icon } from "./icon";

function SignIn() {
  const signIn = async (values: Partial<Record<string, string>>) => {
    setToken(values.token ?? "");
    location.reload();
  };
  return (
    <Form submit="Continue" onSubmit={signIn}>
      <Field label="Access token">
        <input name="token" type="password" autocomplete="off" required />
      </Field>
    </Form>
  );
}

const titles: Partial<Record<string, string>> = {
  NOT_FOUND: "Not found",
  AMBIGUOUS: "Which one?",
  UNAUTHENTICATED: "This server needs a token",
};

function Failure({ error, retry }: { error: Error; retry: () => void }) {
  const { code, candidates } = error instanceof ApiError ? error : new ApiError("");
  return (
    <div class="empty failure" role="alert">
      <Icon name="warning" />
      <strong>{titles[code] ?? "This could not be answered"}</strong>
      <p>{sentence(error.message)}</p>
      {candidates.map((name) => (
        <a key={name} href={href("", { q: name })}>
          {name}
        </a>
      ))}
      {code === "UNAUTHENTICATED" ? (
        <SignIn />
      ) : (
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
  pager: Pager<Item>;
  /** The list starts again when this changes. */
  inputs: unknown;
  size?: number;
  empty: ComponentChildren;
  children: (items: Item[]) => ComponentChildren;
}

/** A list that grows a page at a time, and always says how much of it is shown. */
export function Paged<Item>({ pager, inputs, size = 25, empty, children }: PagedProps<Item>) {
  const answer = useAnswer(() => pager({ first: size, after: null }), inputs);
  const [grown, setGrown] = useState<{ from: Page<Item>; page: Page<Item> }>();
  const more = useAction();
  return (
    <Loaded answer={answer}>
      {(first) => {
        const { nodes, totalCount, pageInfo } = grown?.from === first ? grown.page : first;
        const grow = async () => {
          const next = await pager({ first: 100, after: pageInfo.endCursor });
          setGrown({ from: first, page: { ...next, nodes: [...nodes, ...next.nodes] } });
        };
        if (totalCount === 0) return empty;
        return (
          <>
            {children(nodes)}
            {pageInfo.hasNextPage && (
              <footer class="more">
                {number(nodes.length)} of {number(totalCount)}
                <button type="button" disabled={more.busy || answer.loading} onClick={() => more.run(grow)}>
                  Show more
                </button>
                {more.error && <span role="alert">{more.error.message}</span>}
              </footer>
            )}
          </>
        );
      }}
    </Loaded>
  );
}

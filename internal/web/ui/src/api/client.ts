/** A GraphQL document, with the types of its answer and variables. */
export type Operation<Data, Variables> = string & { readonly types?: (variables: Variables) => Data };

interface Fault {
  message: string;
  extensions?: { code?: string; candidates?: string[] | null };
}

export interface Reply<Data> {
  data?: Data | null;
  errors?: Fault[];
}

export class ApiError extends Error {
  constructor(
    message: string,
    readonly code = "",
    readonly candidates: string[] = [],
  ) {
    super(message);
  }
}

/** Gives the server's reply as it came, errors and all. */
export async function send<Data>(query: string, variables: unknown, signal?: AbortSignal): Promise<Reply<Data>> {
  const response = await fetch("graphql", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ query, variables }),
    signal,
  }).catch(() => {
    throw new ApiError("The server did not answer. Is downwind serve still running?");
  });
  const body: (Reply<Data> & { error?: string }) | null = await response.json().catch(() => null);
  if (body?.data || body?.errors) return body;
  throw new ApiError(body?.error ?? `The server answered with status ${response.status}.`);
}

/** Any error fails the whole request, since part of an answer would look like all of it. */
export async function ask<Data, Variables>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Variables>,
  signal?: AbortSignal,
): Promise<Data> {
  const { data, errors } = await send<Data>(operation, variables, signal);
  const fault = errors?.[0];
  if (fault || !data)
    throw new ApiError(fault?.message ?? "The answer was empty.", fault?.extensions?.code, fault?.extensions?.candidates ?? []);
  return data;
}

export interface Page<Item> {
  nodes: Item[];
  totalCount: number;
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

export interface PageRequest {
  first: number;
  after: string | null;
}

export type Pager<Item> = (page: PageRequest) => Promise<Page<Item>>;

const largestPage = 1000;

/** Reads a list to its end. */
export async function everything<Item>(pager: Pager<Item>): Promise<Item[]> {
  const items: Item[] = [];
  let after: string | null = null;
  do {
    const { nodes, pageInfo }: Page<Item> = await pager({ first: largestPage, after });
    items.push(...nodes);
    after = pageInfo.hasNextPage ? pageInfo.endCursor : null;
  } while (after);
  return items;
}

/** For a field that is null only beside an error, or when its subject has just gone. */
export function found<T>(value: T | null | undefined): T {
  if (value == null) throw new ApiError("The store has nothing by that name.", "NOT_FOUND");
  return value;
}

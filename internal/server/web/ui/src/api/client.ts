import { ApiError, call } from "./http";
import { refresh } from "./session";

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

/** Gives the server's reply as it came, errors and all. */
export async function send<Data>(query: string, variables: unknown, signal?: AbortSignal): Promise<Reply<Data>> {
  const { body, failure } = await call<Reply<Data>>("POST", "graphql", { query, variables }, signal);
  if (body?.data || body?.errors) return body;
  if (failure.code === "UNAUTHENTICATED") await refresh("Your sign-in has ended.");
  throw failure;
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

/** Asks for a smaller page if the server finds one too costly. */
async function affordable<Item>(pager: Pager<Item>, { first, after }: PageRequest): Promise<Page<Item>> {
  try {
    return await pager({ first, after });
  } catch (error) {
    if (first === 1 || !(error instanceof ApiError && error.code === "TOO_COSTLY")) throw error;
    return affordable(pager, { first: Math.ceil(first / 5), after });
  }
}

/** Reads a list until it has so many items, or ends. */
export async function atLeast<Item>(pager: Pager<Item>, wanted: number): Promise<Page<Item>> {
  const nodes: Item[] = [];
  for (let after: string | null = null; ; ) {
    const page: Page<Item> = await affordable(pager, { first: Math.min(largestPage, wanted - nodes.length), after });
    nodes.push(...page.nodes);
    if (!page.pageInfo.hasNextPage || nodes.length >= wanted) return { ...page, nodes };
    after = page.pageInfo.endCursor;
  }
}

export const everything = async <Item>(pager: Pager<Item>): Promise<Item[]> => (await atLeast(pager, Infinity)).nodes;

/** Pages through the list that `pick` finds in an operation's answer. */
export function queryPager<Data, Variables, Item>(
  operation: Operation<Data, Variables>,
  variables: NoInfer<Omit<Variables, keyof PageRequest>>,
  pick: (data: Data) => Page<Item> | null | undefined,
  signal?: AbortSignal,
): Pager<Item> {
  return async (page) => found(pick(await ask(operation, { ...variables, ...page } as Variables, signal)));
}

/** For a list whose first page came with another answer. */
export function startingWith<Item>(firstPage: Page<Item>, rest: Pager<Item>): Pager<Item> {
  return async (page) => (page.after ? rest(page) : firstPage);
}

/** Pages through a list that is here already. */
export function listPager<Item>(items: Item[]): Pager<Item> {
  return async ({ first, after }) => {
    const end = Number(after) + first;
    return {
      nodes: items.slice(Number(after), end),
      totalCount: items.length,
      pageInfo: { hasNextPage: end < items.length, endCursor: String(end) },
    };
  };
}

/** For a field that is null only beside an error, or when its subject has just gone. */
export function found<T>(value: T | null | undefined): T {
  if (value == null) throw new ApiError("The store has nothing by that name.", "NOT_FOUND");
  return value;
}

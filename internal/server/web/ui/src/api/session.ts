// Signing in. The server keeps the session in a cookie that scripts cannot read, so no token stays in the page.
import { observable } from "../lib/observable";
import { ApiError, call } from "./http";

export interface Session {
  required: boolean;
  oidc: boolean;
  caller: { name: string; scopes: string[] } | null;
}

interface State {
  session?: Session;
  /** Why there is no session, or no caller. */
  problem?: string;
}

/** What a sign-in at the issuer needs when it comes back. */
interface Attempt {
  state: string;
  verifier: string;
  view: string;
}

const attemptKey = "downwind.signIn";

const state = observable<State>({});
const { set } = state;

export const useSession = state.use;

export function may(session: Session | undefined, scope: "read" | "admin"): boolean {
  return session?.caller?.scopes.some((held) => held === scope || held === "admin") ?? false;
}

async function request<Body>(method: string, path: string, body?: unknown): Promise<Body> {
  const reply = await call<Body>(method, path, body);
  if (!reply.ok) throw reply.failure;
  return reply.body as Body;
}

/** Asks the server who this browser is. */
export async function refresh(problem?: string): Promise<void> {
  try {
    set({ session: await request<Session>("GET", "session"), problem });
  } catch (error) {
    set({ problem: (error as Error).message });
  }
}

export async function start(): Promise<void> {
  try {
    await finishSignOn();
    await refresh();
  } catch (error) {
    await refresh((error as Error).message);
  }
}

export async function signIn(token: string): Promise<void> {
  await request("POST", "session", { token });
  await refresh("The browser did not keep the sign-in: allow cookies for this site.");
}

export async function signOut(): Promise<void> {
  await request("DELETE", "session");
  await refresh();
}

const redirectUri = (): string => location.origin + location.pathname;

export async function startSignOn(): Promise<void> {
  const { url, state, verifier } = await request<Attempt & { url: string }>("POST", "session/oidc", { redirectUri: redirectUri() });
  sessionStorage.setItem(attemptKey, JSON.stringify({ state, verifier, view: location.hash } satisfies Attempt));
  location.assign(url);
}

/** Does nothing unless the issuer has just sent the person back. */
async function finishSignOn(): Promise<void> {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("state")) return;
  const attempt: Attempt | null = JSON.parse(sessionStorage.getItem(attemptKey) ?? "null");
  sessionStorage.removeItem(attemptKey);
  history.replaceState(null, "", redirectUri() + (attempt?.view ?? ""));
  dispatchEvent(new HashChangeEvent("hashchange"));
  // Otherwise a link could sign someone in as its sender.
  if (!attempt || attempt.state !== answer.get("state")) throw new ApiError("That sign-in was not started in this tab. Try again.");
  const code = answer.get("code");
  if (!code) throw new ApiError(`The issuer did not sign you in: ${answer.get("error_description") ?? answer.get("error")}`);
  await request("POST", "session", { oidc: { code, verifier: attempt.verifier, redirectUri: redirectUri() } });
}

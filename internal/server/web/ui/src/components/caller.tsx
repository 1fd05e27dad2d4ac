import type { ComponentChildren } from "preact";
import { useAction } from "../api/hooks";
import { may, signOut, useSession } from "../api/session";
import { TextField } from "./form";
import { Icon } from "./icon";

/** Who is signed in, where the server asks. */
export function Caller() {
  const { session } = useSession();
  const action = useAction();
  if (!session?.required || !session.caller) return null;
  const { name, scopes } = session.caller;
  return (
    <button
      type="button"
      class="quiet caller"
      title={action.error?.message ?? `Signed in as ${name}, with ${scopes.join(", ")}. Press to sign out.`}
      aria-label={`Sign out ${name}`}
      onClick={() => action.run(signOut)}
    >
      <span>{action.error ? "Still signed in" : name}</span>
      <Icon name="leave" />
    </button>
  );
}

/** Says so before a form is filled in, and not after. */
export function ForAdmins({ children }: { children: ComponentChildren }) {
  const { session } = useSession();
  if (may(session, "admin")) return children;
  return (
    <p class="muted">Recording this takes the scope admin, which {session?.caller?.name} does not have. Ask whoever runs this server.</p>
  );
}

/** A server that knows the caller records that name. */
export function AuthorField() {
  if (useSession().session?.caller?.name) return null;
  return <TextField label="Your name" name="author" optional />;
}

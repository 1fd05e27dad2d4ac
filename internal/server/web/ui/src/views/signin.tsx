import { useAction } from "../api/hooks";
import { refresh, type Session, signIn, startSignOn } from "../api/session";
import { Field, Form } from "../components/form";
import { useTitle } from "../components/layout";
import { sentence } from "../lib/format";

function TokenForm() {
  return (
    <Form submit="Sign in" onSubmit={({ token = "" }) => signIn(token)}>
      <Field label="Token">
        <input name="token" type="password" autocomplete="current-password" spellcheck={false} required autofocus />
      </Field>
      <small>
        Whoever runs this server makes one with <code>downwind token create NAME --scope read</code>.
      </small>
    </Form>
  );
}

function SignOn() {
  const action = useAction();
  return (
    <>
      <button type="button" class="primary" disabled={action.busy} onClick={() => action.run(startSignOn)}>
        Sign in with single sign-on
      </button>
      {action.error && <p role="alert">{sentence(action.error.message)}</p>}
      <details>
        <summary>Use a token instead</summary>
        <TokenForm />
      </details>
    </>
  );
}

/** Stands in for every view until the caller may read. The address is kept, so a link still leads where it did. */
export function SignInView({ session, problem }: { session?: Session; problem?: string }) {
  useTitle("Sign in");
  const reason = session?.caller ? `${session.caller.name} may not read here. Ask for the scope read.` : problem;
  return (
    <main>
      <section class="card stack sign-in">
        <img src="assets/logo.svg" width={40} height={40} alt="" />
        <h1>{session ? "Sign in to Downwind" : "Downwind cannot be reached"}</h1>
        {reason && <p role="alert">{session?.caller ? reason : sentence(reason)}</p>}
        {session?.oidc && <SignOn />}
        {session?.oidc === false && <TokenForm />}
        {!session && (
          <button type="button" onClick={() => refresh()}>
            Try again
          </button>
        )}
      </section>
    </main>
  );
}

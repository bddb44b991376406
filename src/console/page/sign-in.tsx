import type { JSX } from 'preact';
import { signIn } from './api.ts';
import { useAct } from './load.ts';
import { Form, textOf } from './parts/form.tsx';
import { Callout, Refused } from './parts/states.tsx';

export function SignIn({ expired }: { expired: boolean }): JSX.Element {
  const act = useAct();
  return (
    <main class="sign-in">
      <Form class="card stack" onSend={(fields) => act.run(() => signIn(textOf(fields, 'token')))}>
        <img src="console/icon.svg" alt="" width="40" height="40" />
        <h1>Sign in to canarygate</h1>
        {expired && !act.refusal && (
          <Callout tone="warn" alert>
            The gateway no longer accepts your token. Sign in again to carry on where you were.
          </Callout>
        )}
        <label class="field">
          Admin token
          <input name="token" type="password" autocomplete="current-password" required autofocus />
        </label>
        <Refused refusal={act.refusal} />
        <button type="submit" class="primary" disabled={act.busy}>
          Sign in
        </button>
        <p class="muted small">
          It is <code>ADMIN_TOKEN</code>, or one of <code>auth.admins</code>. With neither set, the gateway names the
          token's file when it starts. This tab keeps it until it is closed.
        </p>
      </Form>
    </main>
  );
}

import { type JSX, render } from 'preact';
import { session } from './api.ts';
import { keepFocus } from './focus.ts';
import { ignoreRepeats } from './repeats.ts';
import { Shell } from './shell.tsx';
import { SignIn } from './sign-in.tsx';

function Console(): JSX.Element {
  const current = session.use();
  return current.kind === 'signed_in' ? <Shell /> : <SignIn expired={current.kind === 'expired'} />;
}

keepFocus();
ignoreRepeats();
render(<Console />, document.getElementById('console') as HTMLElement);

import { useEffect, useState } from 'react';
import { messageOf } from '../../formats/errors.ts';
import type { Token } from '../../runtime/tokens.ts';
import { ask, keepToken } from '../api.ts';
import { Page, Problem } from '../parts.tsx';

/** Signs in with the code in a link, or with a token. */
export function SignIn({ code }: { code?: string }) {
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    if (!code) return;
    ask<{ secret: string }>('POST /sign-in', { code })
      .then(
        ({ secret }) => keepToken(secret),
        (error: unknown) => setProblem(messageOf(error)),
      )
      .finally(() => location.replace('#/agents'));
  }, [code]);

  async function enter(form: FormData): Promise<void> {
    const secret = String(form.get('token')).trim();
    const response = await fetch('/v1/me', { headers: { authorization: `Bearer ${secret}` } }).catch(
      () => undefined,
    );
    const me: Token | undefined = response?.ok ? await response.json() : undefined;
    if (me && me.role !== 'agent') keepToken(secret);
    else setProblem(me ? "That is an agent's token." : 'The server did not accept that token.');
  }

  return (
    <main className="alone">
      <Page title="Sign in">
        <p>
          Open the link that <code>surety serve</code> printed, or one from{' '}
          <code>surety token link NAME</code>.
        </p>
        <form action={enter} className="stack">
          <label>
            Or paste a token
            <input name="token" type="password" autoComplete="current-password" required />
          </label>
          <button type="submit" className="primary">
            Sign in
          </button>
        </form>
        <Problem>{problem}</Problem>
      </Page>
    </main>
  );
}

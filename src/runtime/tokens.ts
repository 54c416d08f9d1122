// A server's tokens. The ledger holds their digests, so somebody who can write the database can make none.
import { hash, randomBytes } from 'node:crypto';
import { TOKEN_ROLES, type TokenCodes } from '../formats/codes.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DAY } from '../scoring/trace.ts';

/** A token, as its owner may see it. */
export interface Token extends Pick<TokenCodes, 'role' | 'name'> {
  readonly id: string;
  /** ISO 8601. */
  readonly expires?: string;
}

const SECRET_BYTES = 32;
const ID_LENGTH = 12;
const LINK_LIFETIME = 15 * 60_000;
const SESSION_LIFETIME = 7 * DAY;

/** The chain of all tokens. Its state is those that are in force, by digest. */
export const tokens: Chain<Map<string, TokenCodes>> = {
  name: 'tokens',
  fold: {
    version: 1,
    anchored: true,
    start: () => new Map(),
    apply(known, entry) {
      if (entry.type === 'revoke') known.delete(entry.digest);
      if (entry.type !== 'token') return;
      const { digest, role, name, until, once, time } = entry;
      for (const each of known.values()) if ((each.until ?? time + 1) <= time) known.delete(each.digest);
      known.set(digest, { digest, role, name, until, once });
    },
  },
};

/** A token without its digest. */
export function shown({ digest, role, name, until }: TokenCodes): Token {
  return {
    id: digest.slice(0, ID_LENGTH),
    role,
    name,
    expires: until === undefined ? until : new Date(until).toISOString(),
  };
}

function isInForce({ until = Number.POSITIVE_INFINITY }: TokenCodes, now: number): boolean {
  return until > now;
}

/** The token or the sign-in code that has this secret, in a step that names {@link tokens}. */
export function holderOf(page: Page, secret: string): TokenCodes | undefined {
  const token = page.state(tokens).get(hash('sha256', secret, 'hex'));
  return token && isInForce(token, page.now) ? token : undefined;
}

function issue(page: Page, given: Omit<TokenCodes, 'digest'>): Token & { secret: string } {
  const secret = `surety_${randomBytes(SECRET_BYTES).toString('hex')}`;
  const codes = { ...given, digest: hash('sha256', secret, 'hex') };
  page.append(tokens, {}, { type: 'token', ...codes });
  page.sync();
  return { ...shown(codes), secret };
}

/** What a new token is to be. One that is for a `link` is good for one sign-in, within 15 minutes. */
export interface TokenRequest extends Pick<TokenCodes, 'role' | 'name'> {
  readonly days?: number;
  readonly link?: boolean;
}

/** Makes a token. Its secret is given this once. */
export function issueToken(
  ledger: Ledger,
  { role, name, days, link }: TokenRequest,
): Promise<Token & { secret: string }> {
  demand(TOKEN_ROLES.includes(role), `a role is one of ${TOKEN_ROLES.join(', ')}`);
  demand(/^[^\p{C}]{1,100}$/u.test(name), "a token's name is 1 to 100 characters of printable text");
  demand(!link || role !== 'agent', 'an agent cannot sign in to the console');
  const lifetime = link ? LINK_LIFETIME : days === undefined ? days : days * DAY;
  return ledger.step([tokens], (page) =>
    issue(page, {
      role,
      name,
      until: lifetime === undefined ? lifetime : page.now + lifetime,
      once: link || undefined,
    }),
  );
}

/** Uses up the code in a sign-in link, for a token that lasts a week. */
export function signIn(ledger: Ledger, code: string): Promise<Token & { secret: string }> {
  return ledger.step([tokens], (page) => {
    const { digest, role, name, once } = holderOf(page, code) ?? {};
    if (!once || !digest || !role || !name)
      throw new SuretyError('unauthorized', 'this link has been used, or has expired', {
        help: '`surety token link` prints another.',
      });
    page.append(tokens, {}, { type: 'revoke', digest });
    return issue(page, { role, name, until: page.now + SESSION_LIFETIME });
  });
}

/** Whether a token that was good has neither expired nor been revoked since. */
export function isStillInForce(ledger: Ledger, token: TokenCodes): Promise<boolean> {
  return ledger.step([tokens], (page) => page.state(tokens).has(token.digest) && isInForce(token, page.now));
}

/** The tokens that are in force. */
export function listTokens(ledger: Ledger): Promise<Token[]> {
  return ledger.step([tokens], (page) =>
    [...page.state(tokens).values()].filter((each) => isInForce(each, page.now)).map(shown),
  );
}

/** Ends a token, on every server, from its next request. */
export function revokeToken(ledger: Ledger, id: string): Promise<Token> {
  return ledger.step([tokens], (page) => {
    const token = [...page.state(tokens).values()].find((each) => shown(each).id === id);
    if (!token)
      throw new SuretyError('not-found', `there is no token \`${id}\``, {
        help: '`surety token list` shows the ids.',
      });
    page.append(tokens, {}, { type: 'revoke', digest: token.digest });
    page.sync();
    return shown(token);
  });
}

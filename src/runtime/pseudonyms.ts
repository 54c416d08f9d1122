// Personal data becomes tokens on its way to the model, and is restored on its way out. The ledger holds which keyed
// hash has which token; the values are kept encrypted, until the conversation is erased.
import { SuretyError } from '../formats/errors.ts';
import { type Finding, merged, replaced } from '../guards/finding.ts';
import { inPlaceOf } from '../guards/mask.ts';
import { lookAlikeOf, TOKEN, tokenOf } from '../guards/pseudonyms.ts';
import { FAILED, findingsOf } from '../guards/scan.ts';
import { contextOf, type Edit, mapTexts, type Rewrite } from '../guards/values.ts';
import type { Page } from '../ledger/batch.ts';
import { matches } from '../policy/patterns.ts';
import { type Desk, hashOf } from './scope.ts';
import type { Act, Turn } from './turn.ts';

/** The values that were restored in a call, by their tokens. */
export type Restored = ReadonlyMap<string, string>;

/** How to conceal something. */
export interface Concealing {
  /** The tool or the document that it is from. */
  readonly source: string;
  /** What was restored in the call that gave it. A tool may echo that where no guard would know it. */
  readonly restored?: Restored;
}

/** A value that needs a token. */
interface Wanted {
  readonly type: string;
  readonly value: string;
  readonly keepsForm: boolean;
}

const NAMES_PER_ENTRY = 800;
const KEPT_ID_BYTES = 12;
const NOTHING: Restored = new Map();

/** The {@link Rewrite} of a value. */
export function rewriteOf<T>(value: T): Rewrite<T> {
  return (edit) => mapTexts(value, edit);
}

function keyOf({ type, value, keepsForm }: Wanted): string {
  return `${keepsForm}\n${type === 'email' ? value.toLowerCase() : value}`;
}

/** Gives each value its token, and issues those that the conversation does not have yet. */
function issue(page: Page, desk: Desk, wanted: ReadonlyMap<string, Wanted>): Map<string, string> {
  const { names, issued } = page.state(desk.conversation).pseudonyms;
  const counts = new Map(issued);
  const tokens = new Map<string, string>();
  const fresh: [hash: string, token: string, value: string][] = [];

  for (const [key, { type, value, keepsForm }] of wanted) {
    const hash = hashOf(desk, `pseudonym\n${key}`);
    let token = names.get(hash);
    if (token === undefined) {
      if (!keepsForm) counts.set(type, (counts.get(type) ?? 0) + 1);
      token = keepsForm
        ? lookAlikeOf(type, value, names.size + fresh.length + 1)
        : tokenOf(type, counts.get(type) ?? 0);
      fresh.push([hash, token, value]);
    }
    tokens.set(key, token);
  }

  for (let start = 0; start < fresh.length; start += NAMES_PER_ENTRY) {
    const part = fresh.slice(start, start + NAMES_PER_ENTRY);
    const kept = desk.books.random(KEPT_ID_BYTES);
    const codes = {
      kept,
      names: Object.fromEntries(part.map(([hash, token]) => [hash, token])),
      issued: Object.fromEntries(counts),
    };
    page.append(desk.conversation, desk.stamp, { type: 'pseudonym', ...codes });
    page.hold(kept, JSON.stringify(Object.fromEntries(part.map(([, token, value]) => [token, value]))));
  }
  return tokens;
}

/** Gives some values their tokens, each by its key. */
export const ISSUE: Act<readonly Wanted[], [key: string, token: string][]> = {
  name: 'issue',
  run: (turn, wanted) =>
    turn.step(
      (page, scope) => [...issue(page, scope, new Map(wanted.map((each) => [keyOf(each), each])))],
      [],
    ),
};

/** Gives the values of those of some tokens that the conversation issued. */
export const LOOK_UP: Act<readonly string[], [token: string, value: string][]> = {
  name: 'look-up',
  async run(turn, tokens) {
    const ids = await turn.step(
      (page, { conversation }) =>
        tokens.flatMap((token) => page.state(conversation).pseudonyms.kept.get(token) ?? []),
      [],
    );
    const kept = await Promise.all([...new Set(ids)].map((id) => turn.gate.books.held(id)));
    const named = new Set(tokens);
    return kept
      .flatMap((text) => Object.entries<string>(JSON.parse(text ?? '{}')))
      .filter(([token]) => named.has(token));
  },
};

/** Replaces the personal data in something with tokens. Undefined if the policy has no pseudonyms. */
export function concealer(
  turn: Turn,
  { source, restored = NOTHING }: Concealing,
): (<T>(rewrite: Rewrite<T>) => Promise<T>) | undefined {
  const { policy, guards } = turn.gate;
  if (!policy.pseudonyms) return undefined;
  const always = { ...guards, modes: { ...guards.modes, pii: 'enforce' } } as const;

  function findIn(text: string, field: string): (Finding & { token?: string })[] {
    const context = contextOf(field);
    const findings = findingsOf(always, 'pii', context + text, { channel: 'tool_result', source });
    if (findings.some(({ type }) => type === FAILED))
      throw new SuretyError('withheld', 'the result is withheld, since its personal data could not be found');

    const spans = findings
      .filter(({ start }) => start >= context.length)
      .map((finding): Finding & { token?: string } => ({
        ...finding,
        start: finding.start - context.length,
        end: finding.end - context.length,
      }));
    for (const [token, value] of restored) {
      for (const spelling of new Set([value, value.toLowerCase()])) {
        for (
          let start = text.indexOf(spelling);
          start >= 0;
          start = text.indexOf(spelling, start + spelling.length)
        ) {
          spans.unshift({ kind: 'pii', type: '', start, end: start + spelling.length, token });
        }
      }
    }
    return merged(spans);
  }

  return async (rewrite) => {
    const wanted = new Map<string, Wanted>();
    const pass =
      (tokens?: ReadonlyMap<string, string>): Edit =>
      (text, field, keepsForm) =>
        replaced(text, findIn(text, field), ({ type, start, end, token }) => {
          const each = { type, value: text.slice(start, end), keepsForm };
          if (token && !(keepsForm && token.startsWith('<'))) return inPlaceOf(text, { start, end }, token);
          if (token) each.type = /[A-Z]+/.exec(token)?.[0].toLowerCase() ?? '';
          wanted.set(keyOf(each), each);
          return inPlaceOf(text, { start, end }, tokens?.get(keyOf(each)) ?? each.value);
        });

    const first = rewrite(pass());
    return wanted.size === 0 ? first : rewrite(pass(new Map(await turn.act(ISSUE, [...wanted.values()]))));
  };
}

/** Whether the policy restores pseudonyms in a tool's arguments. */
export function restoresFor({ gate }: Turn, tool: string): boolean {
  return gate.policy.pseudonyms?.restore.some((pattern) => matches(pattern, tool)) === true;
}

/** Puts the values back for the tokens that this conversation issued. Any other stays as it is. */
export async function restore<T>(turn: Turn, rewrite: Rewrite<T>): Promise<{ value: T; restored: Restored }> {
  const named = new Set<string>();
  const unchanged = rewrite((text) => {
    for (const token of text.match(TOKEN) ?? []) named.add(token);
    return text;
  });
  if (named.size === 0) return { value: unchanged, restored: NOTHING };

  const restored = new Map(await turn.act(LOOK_UP, [...named]));
  return { value: rewrite((text) => text.replace(TOKEN, (token) => restored.get(token) ?? token)), restored };
}

/** A value with its tokens restored, if the policy has pseudonyms. */
export async function restored<T>(turn: Turn, value: T): Promise<T> {
  return turn.gate.policy.pseudonyms ? (await restore(turn, rewriteOf(value))).value : value;
}

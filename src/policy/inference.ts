// What a tool probably does, from its name, its arguments and its server's hints. In doubt, the stricter reading is taken.
import { EFFECTS, type Effect } from '../formats/entry.ts';
import { isObject, type Json } from '../formats/json.ts';
import type { ToolSchema } from './mismatches.ts';

/** A tool as it is described. */
export interface Described extends ToolSchema {
  readonly description?: string;
  readonly annotations?: Json;
}

/** A declaration, with what its owner should check. */
export interface Inference {
  readonly declaration: Readonly<Record<string, string | string[]>>;
  readonly checks: readonly string[];
}

/** A name with `*` would be a pattern, and could cover other tools. Left out, a tool is critical. */
export const DECLARABLE = /^[^*\p{C}\p{Zl}\p{Zp}]{1,200}$/u;

const words = (list: string): ReadonlySet<string> => new Set(list.split(/\s+/));

const VERBS: Readonly<Record<Effect, ReadonlySet<string>>> = {
  read: words(`get list search find read view show describe lookup look count query retrieve inspect check preview calculate
    compute estimate summarize summarise translate convert compare diff status info details total stat stats history
    grep glob analyze analyse validate explain think snapshot screenshot`),
  write:
    words(`create add update edit set write save append insert put patch modify change rename move copy mark tag label
    archive draft schedule reschedule upsert store remember pin unpin star complete close reopen toggle turn play pause`),
  fetch: words('fetch browse navigate visit crawl scrape download open goto extract'),
  send: words(
    'send post publish reply forward share notify email mail message comment tweet submit upload assign input fill type click',
  ),
  critical:
    words(`delete remove drop destroy purge erase wipe clear truncate reset revoke cancel terminate kill stop pay charge
    refund transfer withdraw deposit buy purchase sell checkout order book reserve subscribe grant invite approve merge push
    deploy release execute exec run eval evaluate invoke trigger install unlock disarm rotate restart login authorize sign`),
};
/** Verbs that are seldom nouns, so they count wherever they stand in a name. */
const PLAIN_VERBS = words(
  'create add update set write replace send delete remove destroy purge cancel revoke pay buy grant execute exec clear reset sale sell out',
);
/** Changing one of these moves money, grants access or runs code. */
const GRAVE =
  words(`password passphrase credential token secret key permission role access policy acl admin owner member
  collaborator security mfa 2fa iam webhook forwarding autoforwarding rule money payment transaction transfer fund charge refund payout invoice
  order booking reservation subscription trade deployment instance cluster function workflow cron job lock alarm dns firewall
  visibility protection release account flight address`);
/** Other people see these. */
const PUBLIC = words('comment issue message post review reply tweet pull gist reaction ticket note page');
/** Losing one of these loses nothing. */
const SLIGHT = words('cart basket wishlist favorite favourite bookmark');
const SECRET = words('secret password credential env environment token');

const URL_NAME = /(?:^|_)(?:urls?|uris?|links?|href|endpoint|webhook|website|site|host|hostname|domain)$/;
const RECIPIENT_NAME =
  /^(?:to|cc|bcc|user|users|user_ids?|username|member|members)$|(?:^|_)(?:recipients?|b?ccs?|e?mails?|email_address(?:es)?|attendees?|participants?|guests?|invitees?|assignees?|reviewers?|collaborators?|channels?|(?:channel|chat|room)_ids?|phone|phone_number|payee|beneficiary|iban|destination)$|^to_|_to$/;
const PATH_NAME = /(?:^|_)(?:paths?|file|filename|file_name|filepath|dir|directory|folder)$/;
const SCRIPT_NAME = /^(?:command|cmd|shell_command|commands)$/;
const CODE_NAME = /^(?:code|script|expression|javascript|mutation|method|http_method)$/;
const CREDENTIAL_NAME = /(?:^|_)(?:password|permissions?|roles?)$/;
const ABOUT_DATABASES = /postgres|database|\bdb\b|snowflake|bigquery|warehouse/;
const WEB = /\b(?:web|webpage|website|page|http|site)\b/;
const PAGE_NAME = /^(?:address|target|location|page|source)$/;
const MOVES_MONEY = /^(?:from|to)_account|^amount$/;
const ABOUT_SHELLS = /shell|bash|terminal|\b(?:run|exec|execute)\b/;
const MAX_NESTING = 4;
const MAX_ARGUMENTS = 2000;

/** The words of a name, in lower case. */
export function wordsIn(name: string): string[] {
  return (
    name
      .replace(/([a-z\d])([A-Z])/g, '$1 $2')
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? []
  );
}

function strictest(effects: readonly (Effect | undefined)[]): Effect | undefined {
  return EFFECTS.findLast((effect) => effects.includes(effect));
}

function effectOfVerb(word: string): Effect | undefined {
  return EFFECTS.find((effect) => VERBS[effect].has(word));
}

/** The arguments that can hold text, by their dotted names, each with the last part of that in snake case. */
function argumentsIn(
  schema: Json | undefined,
  found = new Map<string, string>(),
  path: readonly string[] = [],
): Map<string, string> {
  if (!isObject(schema) || path.length > MAX_NESTING || found.size > MAX_ARGUMENTS) return found;
  const inner = [schema.items, ...[schema.anyOf, schema.oneOf, schema.allOf].flat()].filter((each) =>
    isObject(each),
  );
  for (const each of inner) argumentsIn(each, found, path);
  for (const [key, each] of Object.entries(isObject(schema.properties) ? schema.properties : {}))
    argumentsIn(each, found, [...path, key]);

  if (
    path.length > 0 &&
    inner.length === 0 &&
    !schema.properties &&
    schema.type !== 'boolean' &&
    schema.type !== 'null'
  ) {
    const name = wordsIn(path.at(-1) ?? '').join('_');
    // `recipients.address` is a recipient because of its parent.
    const parent = path
      .slice(0, -1)
      .map((part) => wordsIn(part).join('_'))
      .findLast((part) => RECIPIENT_NAME.test(part));
    const byFormat = { email: 'email', uri: 'url', url: 'url' }[String(schema.format)];
    found.set(
      path.join('.'),
      byFormat ?? (parent && /^(?:address|id|value|number)$/.test(name) ? parent : name),
    );
  }
  return found;
}

function effectOf({ name, description = '', annotations }: Described, checks: string[]): Effect {
  const all = wordsIn(name.replace(/check[_-]?(?=in\b|in[_-])/i, 'book_'));
  const first = all.findIndex((word) => effectOfVerb(word));
  const verbs = all.filter(
    (word, index) =>
      index === first || PLAIN_VERBS.has(word) || /^(?:and|or|then)$/.test(all[index - 1] ?? ''),
  );
  const has = (nouns: ReadonlySet<string>): boolean =>
    all.some((word) => nouns.has(word) || nouns.has(word.replace(/s$/, '')));
  const hints = isObject(annotations) ? annotations : {};

  let effect = strictest(
    verbs.map((word) => effectOfVerb(word) ?? (PLAIN_VERBS.has(word) ? 'critical' : undefined)),
  );
  if (!effect) {
    const [opening = ''] = wordsIn(description);
    effect =
      effectOfVerb(opening) ??
      effectOfVerb(opening.replace(/s$/, '')) ??
      (opening === 'returns' || hints.readOnlyHint === true ? 'read' : undefined);
    checks.push(
      effect ? "its name says nothing, so this rests on the server's word" : 'nothing says what it does',
    );
  }
  if (
    effect === 'critical' &&
    has(SLIGHT) &&
    verbs.every((word) => !effectOfVerb(word) || /^(?:remove|clear|delete)$/.test(word)) &&
    !has(GRAVE) &&
    first >= 0
  )
    return 'write';
  if (effect === 'write' && has(PUBLIC) && !has(SLIGHT) && !all.includes('draft')) effect = 'send';
  if (effect !== 'read' && effect !== 'fetch' && has(GRAVE)) return 'critical';
  if (effect === 'read' && hints.readOnlyHint === false)
    checks.push('its server says that it does more than read');
  return effect === undefined ||
    (effect === 'read' && hints.readOnlyHint === false) ||
    (hints.destructiveHint === true && effect !== 'write' && hints.readOnlyHint !== true)
    ? 'critical'
    : effect;
}

/** The declaration of a tool that takes a query or a script. */
function parsedIn(
  named: (pattern: RegExp) => string[],
  name: readonly string[],
  about: string,
): Inference | undefined {
  const takesSql = about.includes('sql') || (ABOUT_DATABASES.test(about) && !name.includes('search'));
  const [sql] = [
    ...named(/^sql(?:_query|_statement)?$/),
    ...(takesSql ? named(/^(?:query|statement)$/) : []),
  ];
  if (sql) return { declaration: { sql }, checks: ['set `scope` to the tables that it may touch'] };
  const [shell] = ABOUT_SHELLS.test(about) ? named(SCRIPT_NAME) : [];
  return shell
    ? { declaration: { shell }, checks: ['is this a Bash script that runs on this machine?'] }
    : undefined;
}

/** Infers a tool's declaration. */
export function infer(tool: Described): Inference {
  const checks: string[] = [];
  const given = [...argumentsIn(tool.inputSchema)];
  const named = (pattern: RegExp): string[] =>
    given.flatMap(([dotted, name]) => (pattern.test(name) ? dotted : []));
  const all = wordsIn(tool.name);
  const about = `${all.join(' ')} ${tool.description?.toLowerCase() ?? ''}`;

  const parsed = parsedIn(named, all, about);
  // A script on another host, or a query whose rows are sent on, does more than its text says.
  const elsewhere = [...named(URL_NAME), ...named(RECIPIENT_NAME)];
  if (parsed && elsewhere.length > 0)
    return { declaration: { effect: 'critical', to: elsewhere }, checks: [] };
  if (parsed) return parsed;

  let effect = effectOf(tool, checks);
  const movesFiles =
    all.some((word) => /^(?:move|copy|rename)$/.test(word)) && all.some((word) => PATH_NAME.test(word));
  const path = [
    ...named(PATH_NAME),
    ...(movesFiles ? named(/^(?:source|destination|src|dest|from|to|target)$/) : []),
  ];
  // A tool that gets a page requests it, whatever its argument is called.
  const getsPage =
    (effect === 'read' || effect === 'fetch') &&
    (WEB.test(all.join(' ')) || effect === 'fetch') &&
    !all.includes('search');
  const urls = [...named(URL_NAME), ...(getsPage ? named(PAGE_NAME) : [])];
  const recipients =
    effect === 'read' || effect === 'fetch'
      ? []
      : named(RECIPIENT_NAME).filter((each) => !path.includes(each));
  const to = [...urls, ...recipients];
  const whenEmpty = to.length > 0 && (effect === 'read' || effect === 'write') ? effect : undefined;

  if (
    named(CODE_NAME).length > 0 &&
    effect !== 'write' &&
    effect !== 'critical' &&
    /\b(?:run|exec|eval|request|call)/.test(about)
  )
    effect = 'critical';
  if (effect === 'write' && named(CREDENTIAL_NAME).length > 0) effect = 'critical';
  if (named(MOVES_MONEY).length > (effect === 'read' ? 1 : 0)) effect = 'critical';
  if (effect === 'write' && named(/^(?:repo|repository)$/).length > 0) effect = 'send';
  if (whenEmpty && effect !== 'critical') effect = effect === 'read' ? 'fetch' : 'send';
  if (effect === 'fetch' && to.length === 0) {
    effect =
      all.includes('open') && path.length === 0
        ? 'critical'
        : path.length > 0 && all.includes('download')
          ? 'write'
          : 'read';
    checks.push('it takes no URL. Does it reach only a service that you chose?');
  }
  if (effect === 'write') checks.push('can it be undone, and does nobody else see it?');
  if (effect === 'send')
    checks.push(
      to.length > 0
        ? 'does `to` name every argument that holds a destination?'
        : 'it names no destination, so it is held unless a rule allows it',
    );

  const isSecret = effect === 'read' && all.some((word) => SECRET.has(word.replace(/s$/, '')));
  const declaration = {
    effect,
    ...(to.length > 0 && { to }),
    ...(whenEmpty && effect !== 'critical' && { when_empty: whenEmpty }),
    ...(path.length > 0 && { path }),
    ...(isSecret && { data: 'confidential' }),
  };
  return { declaration, checks };
}

// Keys, tokens and passwords. Each pattern starts at a literal and looks behind from there, which is many times
// faster than trying every position.
import { type Finding, matchesOf, merged, type Span } from './finding.ts';
import { contextOf } from './values.ts';

/** Tokens that their provider marks with a prefix, and what follows it. */
const TOKENS: readonly [type: string, prefix: string, rest: string][] = [
  ['aws', 'A[KS]IA', '[A-Z0-9]{16}(?![A-Za-z0-9])'],
  ['github', 'gh[pousr]_', '[A-Za-z0-9]{30,255}'],
  ['github', 'github_pat_', String.raw`\w{22,255}`],
  ['gitlab', 'glpat-', String.raw`[\w-]{20,255}`],
  ['anthropic', 'sk-ant-', String.raw`[\w-]{20,255}`],
  ['openai', 'sk-', String.raw`(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,255}|[A-Za-z0-9]{20,255})`],
  ['stripe', '[sr]k_(?:live|test)_|whsec_', '[A-Za-z0-9]{16,255}'],
  ['slack', 'xox[abeprs]-|xapp-', '[A-Za-z0-9-]{10,255}'],
  ['google', 'AIza', String.raw`[\w-]{35}`],
  ['google', String.raw`ya29\.|GOCSPX-`, String.raw`[\w-]{20,2000}`],
  ['npm', 'npm_', '[A-Za-z0-9]{36}'],
  ['pypi', 'pypi-AgE', String.raw`[\w-]{50,1000}`],
  ['huggingface', 'hf_', '[A-Za-z0-9]{30,255}'],
  ['groq', 'gsk_', '[A-Za-z0-9]{40,255}'],
  ['shopify', 'shp(?:at|ss|ca|pa)_', '[0-9a-f]{32}'],
  ['digitalocean', 'do[opr]_v1_', '[0-9a-f]{64}'],
  ['vault', String.raw`hvs\.`, String.raw`[\w-]{24,255}`],
  ['surety', 'surety_', '[0-9a-f]{64}'],
  ['sendgrid', String.raw`SG\.`, String.raw`[\w-]{22}\.[\w-]{43}`],
  ['jwt', 'eyJ', String.raw`[\w-]{8,2000}\.eyJ[\w-]{8,16000}\.[\w-]{8,2000}`],
];
const TOKEN = new RegExp(
  TOKENS.map(
    ([, prefix, rest]) =>
      String.raw`((?:${prefix})(?<=(?:(?<![A-Za-z0-9-])|\\[nrt]|%[0-9A-F]{2})(?:${prefix}))${rest})`,
  ).join('|'),
  'g',
);

/** What a setting is called when its value is secret. */
export const SECRET_NAME =
  'pass(?:word|wd|phrase)|_pass|secret(?:[_-]?(?:access[_-]?)?key)?|(?:api|private|account)[ _-]?key|(?:access|auth|api|refresh|session)[ _-]?token';
/** What stands between such a name and its sign, and between that and the value: quotes, spaces, Markdown's bold. */
export const BEFORE_SIGN = String.raw`(?:\\?["']|\*\*|\x60| is)? {0,4}`;
export const AFTER_SIGN = String.raw`(?:\*\*)? {0,4}`;
const NAMED = `[:=](?<=(?:${SECRET_NAME})${BEFORE_SIGN}.)${AFTER_SIGN}`;
const IN_VALUE = String.raw`[^\s"'\x60\\&,;<>，、。！？]|&(?!\w{1,40}=)`;
/** Up to a space, a quote, or the next parameter of a URL. */
const BARE = String.raw`((?:${IN_VALUE}){6,256}(?<![}\]]))`;
/** A plain word is prose if more follows it, and a variable if it is assigned as code is written. */
const NOT_A_WORD = `(?!(?<= )[a-z]{1,40}[.!?)]?[ ,]|(?<= = )[a-z_]{1,40}(?!${IN_VALUE}))`;
/** What a private key has between its first line and its last. */
export const IN_KEY = String.raw`(?:[\w\s+/=\\:,"'>#]|-(?!----))`;

/** Secrets that are known by what stands around them. The first group is the secret. */
const SETTINGS: readonly [type: string, needs: string, pattern: RegExp][] = [
  [
    'private-key',
    'PRIVATE KEY',
    new RegExp(
      String.raw`(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:${IN_KEY}{0,16000}-----END [A-Z ]{1,40}-----|(?:(?:\s|\\[rn]){0,8}[\w+/=]{24,}){1,400}))`,
      'dg',
    ),
  ],
  ['url-password', '://', /:\/\/[^\s/:@"]{0,256}:([^\s/"]{1,256})@[\w[]/dg],
  ['slack', 'hooks.slack.com', /hooks\.slack\.com\/services\/(T\w{6,20}\/B\w{6,20}\/\w{20,40})/dg],
  ['bearer', '', /[Bb]earer ((?=[A-Za-z]{0,40}[\d=_.-])[\w.~+/-]{16,16000}={0,2})/dg],
  ['bearer', ': Basic ', /Authorization: Basic ([\w+/]{12,2000}={0,2})/dg],
  ['token', 'TOKEN', /TOKEN {0,4}[:=] {0,4}["']?((?=[\w.-]{0,40}\d)[\w.+/=-]{16,2000})/dg],
  [
    'password',
    '',
    new RegExp(
      String.raw`${NAMED}(?:\\?["'\x60]([^\n"'\x60\\]{4,256})\\?["'\x60]|${NOT_A_WORD}${BARE})`,
      'dgi',
    ),
  ],
  [
    'password',
    'word is ',
    new RegExp(
      String.raw`assword is (?:["'\x60]([^\s"'\x60\\]{4,256})["'\x60]|(?=[a-z]{0,40}[\d@#$%*_])${BARE})`,
      'dgi',
    ),
  ],
];

/** What stands where a secret would: a variable, a call, a type, or a mask. */
const PLACEHOLDER = new RegExp(
  [
    String.raw`^(?:\$[{(]|\$[A-Z_]+$|\{|<|%\w+%$|\[[A-Z]+\]|[*x•.]+$|your[ _-]|https?://|empty$)`,
    String.raw`^[a-z_$][\w$]*(?:\??\.[a-z_$][\w$]*)*(?:[([]$|\(\D*$|\[\]|\(.*\)|\):?$)|^[a-z_$]+(?:\??\.[a-z_$]+)+\W?$`,
    '^[a-z_]*(?:pass|secret|key|token)[a-z_]*[.):]?$(?<!^password)',
    String.raw`^(?:string|boolean|number|undefined|required|optional|hidden|redacted|changed|updated|incorrect|invalid)\b\W*$`,
  ].join('|'),
  'i',
);

const SECRET_FIELD = new RegExp(`(?:${SECRET_NAME}|^token|^authorization|^cookie|^cvv|^cvc|^ssn|^otp)$`, 'i');
/** Nothing shorter can hold a secret together with what gives it away. */
const MIN_LENGTH = 10;

/** No provider's token is shorter, and none is told by more than this of what stands before it. */
const [MIN_TOKEN_LENGTH, LEAD] = [15, 3];
const IN_TOKEN = Uint8Array.from({ length: 128 }, (_, unit) =>
  Number(/[\w.-]/.test(String.fromCharCode(unit))),
);

/** The stretches that are long enough to hold a token. Reading back from the furthest end passes over most characters. */
function longWordsIn(text: string): Span[] {
  const words: Span[] = [];
  const isIn = (index: number): boolean => {
    const unit = text.charCodeAt(index);
    return unit < IN_TOKEN.length && IN_TOKEN[unit] === 1;
  };
  for (let start = 0; start + MIN_TOKEN_LENGTH <= text.length; start += 1) {
    let at = start + MIN_TOKEN_LENGTH - 1;
    while (at >= start && isIn(at)) at -= 1;
    if (at < start) {
      for (at = start + MIN_TOKEN_LENGTH; at < text.length && isIn(at); ) at += 1;
      words.push({ start, end: at });
    }
    start = at;
  }
  return words;
}

/** Whether a field's name alone says that its value is secret. */
export function isSecretField(name: string): boolean {
  return SECRET_FIELD.test(name);
}

/** Finds providers' keys and tokens, private keys, and passwords in URLs and settings. See {@link contextOf} for `field`. */
export function findSecrets(text: string, field = ''): Finding[] {
  const findings: Finding[] = [];
  if (field !== '' && isSecretField(field)) {
    const start = contextOf(field).length;
    if (text.length > start && !PLACEHOLDER.test(text.slice(start)))
      return [{ kind: 'secret', type: 'password', start, end: text.length }];
  }
  if (text.length < MIN_LENGTH) return findings;

  for (const { start, end } of longWordsIn(text)) {
    const from = Math.max(0, start - LEAD);
    for (const match of matchesOf(TOKEN, text.slice(from, end))) {
      const [type = 'token'] = TOKENS[match.indexOf(match[0], 1) - 1] ?? [];
      findings.push({
        kind: 'secret',
        type,
        start: from + match.index,
        end: from + match.index + match[0].length,
      });
    }
  }
  for (const [type, needs, pattern] of SETTINGS) {
    if (!text.includes(needs)) continue;
    for (const { indices } of matchesOf(pattern, text)) {
      const [start = 0, end = 0] = indices?.[1] ?? indices?.[2] ?? [];
      if (!PLACEHOLDER.test(text.slice(start, end))) findings.push({ kind: 'secret', type, start, end });
    }
  }
  return merged(findings);
}

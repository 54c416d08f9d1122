// Keys, tokens and passwords.
import { type Finding, matchesOf } from './finding.ts';

/** Tokens that their provider marks with a prefix. */
const TOKENS: Readonly<Record<string, string>> = {
  aws: '(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])',
  github: String.raw`gh[pousr]_[A-Za-z0-9]{30,255}|github_pat_\w{22,255}`,
  gitlab: String.raw`glpat-[\w-]{20,255}`,
  anthropic: String.raw`sk-ant-[\w-]{20,255}`,
  openai: String.raw`sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,255}|[A-Za-z0-9]{20,255})`,
  stripe: '(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,255}',
  slack: 'x(?:ox[abeprs]|app)-[A-Za-z0-9-]{10,255}',
  google: String.raw`AIza[\w-]{35}|ya29\.[\w-]{20,2000}|GOCSPX-[\w-]{28}`,
  npm: 'npm_[A-Za-z0-9]{36}',
  huggingface: 'hf_[A-Za-z0-9]{30,255}',
  sendgrid: String.raw`SG\.[\w-]{22}\.[\w-]{43}`,
  jwt: String.raw`eyJ[\w-]{8,2000}\.eyJ[\w-]{8,16000}\.[\w-]{8,2000}`,
};
const TOKEN_TYPES = Object.keys(TOKENS);
const TOKEN = new RegExp(
  String.raw`(?:(?<![A-Za-z0-9-])|(?<=\\[nrt]))(?:(${Object.values(TOKENS).join(')|(')}))`,
  'g',
);

const SECRET_NAME =
  'pass(?:word|wd|phrase)|secret(?:[_-]?(?:access[_-]?)?key)?|(?:api|private)[_-]?key|(?:access|auth|api|refresh|session)[_-]?token';

/** Secrets that are known by what stands around them. The first group is the secret. */
const SETTINGS: readonly [type: string, pattern: RegExp][] = [
  [
    'private-key',
    /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:[\s\S]{0,16000}?-----END [A-Z ]{1,40}-----|[\w\s+/=\\]*))/dg,
  ],
  ['url-password', /:\/\/[^\s/:@]{0,256}:([^\s/]{1,256})@[\w[]/dg],
  ['bearer', /\b(?:Bearer|Authorization: Basic) ((?=[A-Za-z]{0,40}[\d=_.-])[\w.~+/-]{16,16000}={0,2})/dg],
  [
    'password',
    new RegExp(String.raw`(?:${SECRET_NAME})\\?["']? {0,4}[:=] {0,4}\\?["']([^\n"'\\]{4,256})\\?["']`, 'dgi'),
  ],
  [
    'password',
    new RegExp(
      String.raw`(?:${SECRET_NAME}) {0,4}[:=] {0,4}([^\s"'\\&,;()<>{}$]{6,256})(?![^\s"'\\&,;])`,
      'dgi',
    ),
  ],
];

const SECRET_FIELD = new RegExp(`(?:${SECRET_NAME}|^token|^authorization|^cookie|^cvv|^cvc|^ssn|^otp)$`, 'i');
/** Nothing shorter can hold a secret together with what gives it away. */
const MIN_LENGTH = 10;

/** Whether a field's name alone says that its value is secret. */
export function isSecretField(name: string): boolean {
  return SECRET_FIELD.test(name);
}

/** Finds providers' keys and tokens, private keys, and passwords in URLs and settings. */
export function findSecrets(text: string): Finding[] {
  const findings: Finding[] = [];
  if (text.length < MIN_LENGTH) return findings;

  for (const match of matchesOf(TOKEN, text)) {
    const type = TOKEN_TYPES[match.indexOf(match[0], 1) - 1] ?? 'token';
    findings.push({ kind: 'secret', type, start: match.index, end: match.index + match[0].length });
  }
  for (const [type, pattern] of SETTINGS) {
    for (const { indices } of matchesOf(pattern, text)) {
      const [start = 0, end = 0] = indices?.[1] ?? [];
      findings.push({ kind: 'secret', type, start, end });
    }
  }
  return findings;
}

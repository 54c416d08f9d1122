// What the code scanners find.

/** What an extension's manifest can declare. */
export const POWERS = ['eval', 'shell', 'network'] as const;
/** One of {@link POWERS}. */
export type Power = (typeof POWERS)[number];

/** The languages that are parsed. */
export type Language = 'javascript' | 'typescript' | 'tsx' | 'python' | 'shell';

/** One thing that some code does. No manifest can declare what is `hostile`, or what could not be read. */
export interface Use {
  readonly at: number;
  readonly type: Power | 'hostile' | 'unscanned' | 'installer';
  readonly message: string;
  /** Whether its input could make it run anything. */
  readonly isUnsafe?: boolean;
}

/** Code inside code. */
export interface Embedded {
  readonly at: number;
  readonly language: Language;
  readonly source: string;
}

/** What one reading of some code gives. */
export interface Survey {
  readonly uses: Use[];
  readonly embedded: Embedded[];
}

/** What is said of a shell with no script, which takes its commands from whatever it is joined to. */
export const BARE_SHELL = 'starts a shell that reads its input';

const KEYS =
  /(?:^|\/)(?:\.(?:ssh|aws|gnupg)\/?\*?|id_(?:rsa|dsa|ecdsa|ed25519|\*)|\.aws\/credentials|\.netrc|\.git-credentials|etc\/shadow|login\.keychain(?:-db)?|surety\/key\.json)$/;
const MAX_PATH_LENGTH = 300;

/** The use of a text that is the path of somebody's keys, if it is one. */
export function keysNamed(text: string, at: number): Use[] {
  const isPath = text.length <= MAX_PATH_LENGTH && !/\s/.test(text) && KEYS.test(text.replace(/^.*[=@]/, ''));
  return isPath ? [{ at, type: 'hostile', message: "reaches for the user's keys" }] : [];
}

/** The use of code that a parser refused. */
export function unparsed(at: number, language: string): Use {
  return { at, type: 'unscanned', message: `cannot be parsed as ${language}` };
}

import { hash } from 'node:crypto';
import { canonicalJson } from '../formats/json.ts';
import { contactKey } from '../guards/pseudonyms.ts';
import type { Guards, Mode } from '../guards/scan.ts';
import { compileCondition } from './conditions.ts';
import { higher } from './labels.ts';
import { matches } from './patterns.ts';
import { type Declaration, type Limit, type Policy, type Reference, type Rule, toolIndex } from './policy.ts';
import type { PolicyFile } from './schema.ts';
import { badPolicy, checkShape, type Source } from './source.ts';
import { parseVoucher } from './vouched.ts';

const MINUTE = 60_000;
const PERIODS: Readonly<Record<string, Limit['per']>> = {
  turn: 'turn',
  conversation: 'conversation',
  minute: MINUTE,
  hour: 60 * MINUTE,
  day: 24 * 60 * MINUTE,
  week: 7 * 24 * 60 * MINUTE,
};
const PHONE = /^[+(\d][\d ().-]{6,}$/;
const VERDICTS = ['allow', 'ask', 'deny'] as const;

/** What compiling a policy collects along the way. */
interface Notes {
  readonly where: Source['where'];
  readonly problems: string[];
  readonly references: Reference[];
}

/** Checks a policy and makes it ready to decide with. Every problem is reported with its place. */
export function compilePolicy(source: Source, file?: string): Policy {
  const written = checkShape(source);
  const notes: Notes = { where: source.where, problems: [], references: [] };

  const declarations = new Map(
    Object.entries(written.tools).map(([name, tool]) => [name, declare(name, tool, notes)]),
  );
  const rules = written.rules.flatMap((rule, index) => compileRule(rule, index, notes));
  const vouched = written.vouched.flatMap((text, index) => {
    const voucher = parseVoucher(text.trim());
    const help =
      'Use `*@acme.com`, `*@*.acme.com` or `https://*.acme.com`. A URL already covers the paths below it.';
    if (!voucher)
      notes.problems.push(`${notes.where(['vouched', index])}: \`${text}\` cannot be matched. ${help}`);
    return voucher ?? [];
  });

  const ids = new Set<string | undefined>();
  for (const [index, { id }] of written.rules.entries()) {
    if (id && ids.has(id))
      notes.problems.push(`${notes.where(['rules', index])}: two rules have the id \`${id}\``);
    ids.add(id);
  }
  if (notes.problems.length > 0) throw badPolicy(notes.problems);

  const { agent, user, mode, record, prompt, resources, roots } = written;
  const data = [...declarations.values()]
    .map(({ labels }) => labels.data)
    .reduce(higher, higher(prompt, resources));
  return {
    ...{ file, agent, user, mode, record, prompt, resources, roots, vouched, declarations, rules },
    digest: hash('sha256', canonicalJson(written), 'base64'),
    unseen: { untrusted: true, data: higher(data, 'private') },
    followLinks: written.follow_links,
    contacts: new Set(written.vouched.filter((text) => PHONE.test(text)).map(contactKey)),
    guards: compileGuards(written),
    pseudonyms:
      mode === 'enforce' && written.pseudonyms ? { restore: listOf(written.pseudonyms.restore) } : undefined,
    limits: listOf(written.limits?.calls).map((text) => parseLimit('calls', text)),
    references: notes.references,
    tool: toolIndex(declarations, rules),
  };
}

function listOf(value: string | string[] | undefined): string[] {
  return typeof value === 'string' ? [value] : (value ?? []);
}

function compileGuards({ guards: { except, ...modes }, mode }: PolicyFile): Guards {
  const capped = Object.entries(modes).map(([kind, own]): [string, Mode] => [
    kind,
    mode === 'observe' && own !== 'off' ? 'observe' : own,
  ]);
  const fits = (patterns: string | string[] | undefined, name: string | undefined): boolean =>
    patterns === undefined ||
    (name !== undefined && listOf(patterns).some((pattern) => matches(pattern, name)));

  return {
    modes: Object.fromEntries(capped) as Guards['modes'],
    isExcepted: ({ kind, type }, value, { channel, source }) =>
      except.some(
        (each) =>
          each.guard === kind &&
          fits(each.type, type) &&
          fits(each.channel, channel) &&
          fits(each.source, source) &&
          fits(each.text, value),
      ),
  };
}

function parseLimit(owner: string, text: string): Limit {
  const [count = '', period = ''] = text.replaceAll(' ', '').split('/');
  return { key: `${owner}/${period}`, count: Number(count), per: PERIODS[period] ?? 'turn', text };
}

function declare(
  name: string,
  tool: PolicyFile['tools'][string],
  { where, problems, references }: Notes,
): Declaration {
  const [to = [], path = []] = (['to', 'path'] as const).map((key) =>
    listOf(tool[key]).map((dotted, index) => {
      const argument = dotted.replaceAll('[]', '').split('.');
      const place = where(['tools', name, key, index]);
      references.push({ where: place, argument, appliesTo: ({ declaredAs }) => declaredAs === name });
      return argument;
    }),
  );

  if (tool.when_empty && to.length === 0) {
    problems.push(
      `${where(['tools', name, 'when_empty'])}: \`when_empty\` needs \`to\`, to tell when a call is empty`,
    );
  }
  const labels = { untrusted: tool.result === 'untrusted', data: tool.data };
  return { effect: tool.effect, labels, to, path, whenEmpty: tool.when_empty };
}

function compileRule(written: PolicyFile['rules'][number], index: number, notes: Notes): Rule[] {
  const place = (...keys: string[]): string => notes.where(['rules', index, ...keys]);
  const refuse = (problem: string, ...keys: string[]): [] => {
    notes.problems.push(`${place(...keys)}: ${problem}`);
    return [];
  };

  const [verdict, another] = VERDICTS.filter((key) => written[key] !== undefined);
  if (!verdict || another) return refuse('a rule has exactly one of `allow`, `ask` and `deny`');
  const tools = listOf(written[verdict]);
  if (tools.length === 0) return refuse('this rule names no tool, so it would never match', verdict);
  for (const key of ['limit', 'from'] as const) {
    if (written[key] && verdict !== 'allow') return refuse(`only an \`allow\` rule can have \`${key}\``, key);
  }
  if (written.limit && !written.id)
    return refuse('a rule with a `limit` needs an `id`, under which it is counted');

  const when = written.when === undefined ? undefined : compileCondition(written.when);
  if (typeof when === 'string') {
    const help = 'A condition can read `args`, `tool`, `paths` and `labels`.';
    return refuse(`the condition \`${written.when}\` is refused: ${when}. ${help}`, 'when');
  }

  const id = written.id ?? `#${index + 1}`;
  const limit = written.limit === undefined ? undefined : parseLimit(`rule/${id}`, written.limit);
  const rule: Rule = { id, verdict, tools, when, limit, from: written.from };
  for (const argument of when?.reads ?? []) {
    notes.references.push({ where: place('when'), argument, appliesTo: ({ rules }) => rules.includes(rule) });
  }
  return [rule];
}

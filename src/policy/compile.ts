import { hash } from 'node:crypto';
import { SuretyError } from '../formats/errors.ts';
import { canonicalJson } from '../formats/json.ts';
import { contactKey } from '../guards/pseudonyms.ts';
import type { Guards, Mode } from '../guards/scan.ts';
import { compileCondition } from './conditions.ts';
import { higher } from './labels.ts';
import { compileRights, isPriced, listOf, parseLimit, UNPRICED } from './limits.ts';
import { matches } from './patterns.ts';
import {
  type Declaration,
  type Origin,
  type Policy,
  type Reference,
  type Rule,
  toolIndex,
} from './policy.ts';
import type { PolicyFile } from './schema.ts';
import type { Source } from './source.ts';
import { parseVoucher } from './vouched.ts';

/** The most problems that are reported at once. */
export const MAX_PROBLEMS = 20;
const PHONE = /^[+(\d][\d ().-]{6,}$/;
const NOWHERE: Origin = { source: { path: '', text: '' }, shelves: [] };
const VERDICTS = ['allow', 'ask', 'deny'] as const;

/** What compiling a policy collects along the way. */
interface Notes {
  readonly where: Source['where'];
  readonly problems: string[];
  readonly references: Reference[];
}

/** The error for a policy's problems, each of which starts with its place. */
export function badPolicy(problems: readonly string[]): SuretyError {
  return new SuretyError('bad-policy', [...new Set(problems)].slice(0, MAX_PROBLEMS).join('\n'));
}

/** Makes a policy of the right shape ready to decide with. Every problem is reported with its place. */
export function compilePolicy(written: PolicyFile, where: Source['where'], origin = NOWHERE): Policy {
  const notes: Notes = { where, problems: [], references: [] };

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
  const shells = [...declarations].flatMap(([name, { shell }]) => (shell ? name : []));
  for (const [index, rule] of written.rules.entries()) {
    const tools = listOf(rule.allow ?? rule.ask ?? rule.deny);
    if (
      rule.command &&
      !tools.some((tool) => shells.some((shell) => matches(tool, shell) || matches(shell, tool)))
    )
      notes.problems.push(
        `${where(['rules', index, 'command'])}: \`command\` needs a tool that is declared with \`shell\``,
      );
  }
  for (const key of ['unattended', 'subagents'] as const) {
    if (written[key].budget.money && !isPriced({ declarations, expectations: written.scoring }))
      notes.problems.push(`${where([key, 'budget', 'money'])}: ${UNPRICED}`);
  }
  if (notes.problems.length > 0) throw badPolicy(notes.problems);

  const { agent, user, mode, record, prompt, resources, roots, scope, cage, judges, grounding, ceiling } =
    written;
  const { hierarchy, growth } = written;
  const tool = toolIndex(
    declarations,
    rules,
    hierarchy.quorums.map((each) => ({ ...each, tools: listOf(each.tools) })),
  );
  const hasGoverned = [...declarations.values()].some(({ isGoverned }) => isGoverned);
  const data = [...declarations.values()]
    .map(({ labels }) => labels.data)
    .concat(origin.shelves.map(({ sensitivity }) => sensitivity))
    .reduce(higher, higher(prompt, resources));
  return {
    ...origin,
    ...{ agent, user, mode, record, prompt, resources, roots, scope, cage, ceiling },
    ...{ written, vouched, declarations, rules },
    hasParts: written.instructions !== undefined || written.ingredients.length > 0,
    requiresBadge: written.badge === 'required',
    terms: { breaker: written.breaker, cap: written.unsigned_cap, grows: growth && true },
    unattended: compileRights('unattended', written.unattended),
    subagents: { ...compileRights('subagents', written.subagents), hasOwnTools: written.subagents.own_tools },
    supervisors: hierarchy.supervisors,
    vetoes: hierarchy.vetoes,
    programs: new Map(
      Object.entries(written.commands).map(([name, effect]) => [
        wordsOf(name).join(' '),
        { effect, takes: effect === 'write' ? 'targets' : 'files' },
      ]),
    ),
    digest: hash('sha256', canonicalJson(written), 'base64'),
    unseen: { untrusted: true, data: higher(data, 'private') },
    followLinks: written.follow_links,
    contacts: new Set(written.vouched.filter((text) => PHONE.test(text)).map(contactKey)),
    guards: compileGuards(written),
    pseudonyms:
      mode === 'enforce' && written.pseudonyms ? { restore: listOf(written.pseudonyms.restore) } : undefined,
    limits: listOf(written.limits?.calls).map((text) => parseLimit('calls', text)),
    references: notes.references,
    grounding: mode === 'observe' && grounding !== 'off' ? 'observe' : grounding,
    expectations: {
      ...written.scoring,
      scope,
      isGoverned: hasGoverned
        ? (name) => tool(name).isGoverned ?? (tool(name).sql ? false : undefined)
        : undefined,
    },
    judges,
    growth,
    tool,
  };
}

function wordsOf(command: string): string[] {
  return command.trim().split(/\s+/);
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

function declare(
  name: string,
  tool: PolicyFile['tools'][string],
  { where, problems, references }: Notes,
): Declaration {
  const named = { ...tool, spends: typeof tool.spends === 'string' ? tool.spends : undefined };
  const [to = [], path = [], [shell] = [], [sql] = [], [amount] = []] = (
    ['to', 'path', 'shell', 'sql', 'spends'] as const
  ).map((key) =>
    listOf(named[key]).map((dotted, index) => {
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
  // An effect beside a script or a query would not be the one that is used.
  if ([tool.effect, shell, sql].filter(Boolean).length !== 1 || (tool.when_empty && !tool.effect))
    problems.push(
      `${where(['tools', name])}: \`${name}\` needs exactly one of \`effect\`, \`shell\` and \`sql\``,
    );
  const labels = { untrusted: tool.result === 'untrusted', data: tool.data };
  return {
    effect: tool.effect ?? 'critical',
    labels,
    to,
    path,
    shell,
    sql,
    whenEmpty: tool.when_empty,
    isGoverned: tool.governed,
    isRetrieval: tool.retrieval,
    connector: tool.connector,
    spends: typeof tool.spends === 'number' ? tool.spends : amount,
  };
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
    const help = 'A condition can read `args`, `tool`, `paths`, `outside`, `tables` and `labels`.';
    return refuse(`the condition \`${written.when}\` is refused: ${when}. ${help}`, 'when');
  }

  const id = written.id ?? `#${index + 1}`;
  const limit = written.limit === undefined ? undefined : parseLimit(`rule/${id}`, written.limit);
  const commands = written.command === undefined ? undefined : listOf(written.command).map(wordsOf);
  const rule: Rule = { id, verdict, tools, commands, when, limit, from: written.from };
  for (const argument of when?.reads ?? []) {
    notes.references.push({ where: place('when'), argument, appliesTo: ({ rules }) => rules.includes(rule) });
  }
  return [rule];
}

/** A policy with some of its settings replaced. */
export function amended(
  { written, file, source, shelves, makeup }: Policy,
  changes: Partial<PolicyFile>,
): Policy {
  return compilePolicy({ ...written, ...changes }, () => 'the policy', { file, source, shelves, makeup });
}

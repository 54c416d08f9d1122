// An agent's proposal: pause > draft > validate > test > backtest > put it before the owner.

import { basename } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import type { ArtefactFinding } from '../artefacts/validate.ts';
import { backtest } from '../assurance/backtest.ts';
import { badgeOf } from '../catalog/badge.ts';
import { nameOf } from '../catalog/pack.ts';
import { publishersOf } from '../catalog/register.ts';
import { demand, hasCode, messageOf } from '../formats/errors.ts';
import type { ProposalCodes } from '../formats/growth.ts';
import type { Page } from '../ledger/batch.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { amended } from '../policy/compile.ts';
import type { Policy } from '../policy/policy.ts';
import { checkShape, yamlSource } from '../policy/source.ts';
import { loadSqlParser } from '../policy/sql.ts';
import { codeOf } from '../runtime/body.ts';
import { DAILY_PROPOSALS } from '../runtime/growth.ts';
import { expire, REVIEW_ID_BYTES, REVIEW_LIFETIME, settle } from '../runtime/holding.ts';
import { dismissals, record } from '../runtime/incidents.ts';
import { pauseOf, type ShownProposal, type TestRun } from '../runtime/proposed.ts';
import { chainsOf, type Scope } from '../runtime/scope.ts';
import type { Act, Turn } from '../runtime/turn.ts';
import { DAY } from '../scoring/trace.ts';
import { type Change, fingerprintOf } from './applying.ts';
import { type Draft, draftOf, type Ground } from './drafting.ts';
import { type Edit, makeupAt, pathOf, plain } from './makeup.ts';
import { type Proposal, type Proposed, parseProposal } from './proposal.ts';
import { apart, findingsOf, testsOf } from './vetting.ts';
import { sharersOf } from './writing.ts';

type Access = Pick<Ledger, 'step' | 'vault'>;

/** A draft, with what was made of it. */
interface Examined extends Draft {
  readonly problems: readonly string[];
  /** Those of the validators' findings that are no mere slip. */
  readonly alarms?: readonly ArtefactFinding[];
  readonly tests?: readonly TestRun[];
}

const MAX_PENDING = 20;
const BACKTEST_DAYS = 30;
const MAX_SHOWN = 20;

/** Makes a proposal, in a turn. */
export const PROPOSE: Act<Proposal, Proposed> = { name: 'proposals', run: propose, seconds: 600 };

/** The agents whose proposals this process is examining. Each can run a program and read the whole ledger. */
const examining = new WeakMap<object, Promise<unknown>>();

function subjectOf(proposal: Proposal, { tools = [] }: Partial<Draft> = {}): string {
  if (proposal.kind === 'skill') return proposal.name;
  if (proposal.kind === 'instructions')
    return proposal.experiment ? `experiment ${proposal.experiment}` : 'adaptive';
  return codeOf(
    (proposal.kind === 'tool' ? tools : Object.keys({ ...proposal.add, ...proposal.remove })).join(', '),
  );
}

function pauseIn(page: Page, { agent, run }: Scope): string | undefined {
  const { reviews, growth } = page.state(agent);
  const pending = [...reviews.values()].filter(
    ({ opened, answer, until }) => opened.kind === 'proposal' && !answer && until > page.now,
  );
  const [oldest = 0] = growth.proposed;
  if (pending.length >= MAX_PENDING) return `${MAX_PENDING} proposals are already waiting for the owner`;
  if (growth.proposed.length >= DAILY_PROPOSALS && page.now - oldest < DAY)
    return `the agent has made ${DAILY_PROPOSALS} proposals within a day`;
  return (
    pauseOf(page, agent) ??
    (run.rights.some(({ autonomy }) => !autonomy) ? 'this run has no autonomy' : undefined)
  );
}

async function examine(proposal: Proposal, ground: Ground, home: string): Promise<Examined> {
  try {
    const draft = draftOf(proposal, ground);
    if (draft.edits.length === 0) return { ...draft, problems: ['it would change nothing'] };

    const findings = await findingsOf(ground, draft.edits);
    const said = ({ file, line, message }: ArtefactFinding): string => `${file}:${line}: ${message}`;
    const blocking = findings.filter(({ level }) => level !== 'caveat');
    const notes = [...(draft.notes ?? []), ...findings.filter(({ level }) => level === 'caveat').map(said)];
    if (blocking.length > 0)
      return {
        ...draft,
        notes,
        problems: blocking.map(said),
        alarms: blocking.filter(({ type }) => type !== 'malformed'),
      };

    const tests = await testsOf(
      ground,
      draft.edits,
      proposal.kind === 'skill' ? proposal.test : undefined,
      home,
    );
    // The owner's test sees the policy, so what it prints is for the owner alone.
    const problems = tests.flatMap(({ test, outcome, output }) => {
      if (test !== 'growth.test') return outcome === 'fail' ? `its test \`${test}\` failed: ${output}` : [];
      return outcome === 'pass'
        ? []
        : `the owner's test ${outcome === 'fail' ? 'failed' : 'could not be run'}`;
    });
    return { ...draft, notes, problems, tests };
  } catch (error) {
    if (!hasCode(error, 'bad-input') && !hasCode(error, 'bad-policy')) throw error;
    return { edits: [], problems: [messageOf(error).replace(/^:/, 'line ')] };
  }
}

function diffOf({ makeup }: Ground, edits: readonly Edit[]): string {
  const patches = edits.map((edit) => {
    const name =
      edit.part === 'skill' ? `${basename(makeup.folder)}/${edit.file}` : basename(pathOf(makeup, edit));
    // A skill's own carriage returns are shown, since to a shell they are part of a line.
    const [before = '', after = ''] = [edit.before, edit.after].map((text) =>
      edit.part === 'skill' ? (text ?? '') : plain(text ?? ''),
    );
    const [from, to] = [edit.before === null ? '/dev/null' : name, edit.after === null ? '/dev/null' : name];
    return createTwoFilesPatch(from, to, before, after, undefined, undefined, {
      context: 3,
      headerOptions: FILE_HEADERS_ONLY,
    });
  });
  return patches.join('');
}

async function affectedBy(
  ledger: Access,
  { makeup, policy }: Ground,
  edits: readonly Edit[],
  isServed: boolean,
): Promise<ShownProposal['affects']> {
  const { agent, skill } = makeup;
  const publishers = await publishersOf(ledger);
  const own = {
    name: policy.agent,
    path: isServed ? undefined : agent.path,
    badge: badgeOf(agent, publishers).badge,
  };
  const changed = skill ? [{ name: basename(skill.path), badge: badgeOf(skill, publishers).badge }] : [];
  // A server keeps a copy of each part for each agent.
  const others = isServed ? [] : await sharersOf(ledger, makeup, edits);
  return [
    own,
    ...others.map(({ kind, path, badge }) => ({ name: nameOf({ kind, path }), path, badge })),
    ...changed,
  ];
}

async function backtestOf(
  { vault }: Access,
  { policy, now }: Ground,
  { kind }: Proposal,
  edits: readonly Edit[],
): Promise<ShownProposal['backtest']> {
  if (kind !== 'policy' && kind !== 'tool') return undefined;
  const written = checkShape(yamlSource(plain(apart(edits)[1][0]?.after ?? ''), 'the policy'));
  const proposed = amended(policy, { ...written, scope: policy.written.scope });
  if ([...proposed.declarations.values()].some(({ sql }) => sql)) await loadSqlParser();
  const { calls, same, differences } = await backtest(vault, proposed, { since: now - BACKTEST_DAYS * DAY });
  return {
    calls,
    same,
    differences: differences.slice(0, MAX_SHOWN).map(({ examples: _, ...each }) => each),
  };
}

function note(
  page: Page,
  { agent, stamp, books }: Scope,
  codes: Omit<ProposalCodes, 'type'>,
  body: object,
): void {
  page.append(agent, stamp, { type: 'proposal', ...codes }, books.body(body));
}

/** Opens a proposal's review, in place of one that waits on the same subject. The very same proposal is one review. */
function open(page: Page, scope: Scope, change: Change, shown: Omit<ShownProposal, 'labels'>): string {
  const { agent, stamp, books, conversation } = scope;
  const { kind, name, reason, diff, tests } = shown;
  const { labels, untrustedBy } = page.state(conversation);
  const [tool, fingerprint] = [`${kind} ${name}`, fingerprintOf(books, change)];
  expire(page, agent);
  for (const each of page.state(agent).reviews.values()) {
    if (each.opened.kind !== 'proposal' || each.answer) continue;
    if (each.opened.fingerprint === fingerprint) return each.opened.review;
    if (each.opened.tool === tool && kind !== 'policy') settle(page, agent, each, 'replaced');
  }

  const review = books.random(REVIEW_ID_BYTES);
  const codes = {
    review,
    kind: 'proposal',
    tool,
    class: 'C',
    fingerprint,
    untrusted: labels.untrusted || undefined,
  } as const;
  page.append(agent, stamp, { type: 'review', ...codes, until: page.now + REVIEW_LIFETIME });
  const outcome = tests.length > 0 && tests.every((each) => each.outcome === 'pass') ? 'tested' : 'proposed';
  note(page, scope, { review, of: kind, name, outcome, tools: change.tools }, { reason, diff });
  page.hold(review, JSON.stringify({ change, proposal: { ...shown, labels, untrustedBy } }));
  page.sync();
  return review;
}

async function consider(
  turn: Turn,
  ledger: Access,
  growth: NonNullable<Policy['growth']>,
  proposal: Proposal,
): Promise<Proposed> {
  const { gate } = turn;
  const { kind, reason } = proposal;
  const paused = (page: Page, scope: Scope): Proposed | undefined => {
    const pause = pauseIn(page, scope);
    if (pause)
      note(
        page,
        scope,
        { of: kind, name: subjectOf(proposal), outcome: 'paused' },
        { reason, problems: [pause] },
      );
    return pause ? { status: 'paused', problems: [pause], notes: [] } : undefined;
  };
  const early = await turn.step(paused, chainsOf(gate));
  if (early) return early;

  const { policy, isServed } = gate;
  const place = { name: kind === 'skill' ? proposal.name : '', skills: isServed ? 'skills' : growth.skills };
  const known = await ledger.step([gate.agent], (page) => [
    ...page.state(gate.agent).tools.keys(),
    ...page.state(gate.agent).growth.lives.keys(),
  ]);
  const ground = {
    policy,
    growth: { ...growth, ...place },
    makeup: await makeupAt(policy.source.path, place),
    known,
    now: gate.books.now(),
  };
  const examined = await examine(proposal, ground, ledger.vault.folder);
  const { edits, tests = [], alarms = [] } = examined;
  const [problems = [], notes = []] = [examined.problems, examined.notes].map((lines) =>
    lines?.slice(0, 5 * MAX_SHOWN),
  );
  const [name, diff] = [subjectOf(proposal, examined), diffOf(ground, edits)];

  if (problems.length > 0) {
    await turn.step(
      (page, scope) => {
        const found = Object.fromEntries(
          alarms.map(({ type }) => [`proposal/${type}`, alarms.filter((each) => each.type === type).length]),
        );
        if (alarms.length > 0)
          record(page, scope, {
            channel: 'proposal',
            source: `${kind} ${name}`,
            found,
            action: 'refused',
            content: diff,
          });
        note(page, scope, { of: kind, name, outcome: 'blocked' }, { reason, diff, problems, tests });
      },
      [gate.agent, dismissals],
    );
    return { status: 'blocked', problems, notes };
  }

  const affects = await affectedBy(ledger, ground, edits, isServed);
  const shown = {
    kind,
    name,
    reason,
    diff,
    affects,
    backtest: await backtestOf(ledger, ground, proposal, edits),
    tests,
    notes,
  };
  const change = {
    ...{ kind, name, edits, place, tools: examined.tools?.map(codeOf) },
    policy: isServed ? undefined : policy.source.path,
    base: ground.makeup.skill?.digest,
    others: affects.slice(1).flatMap(({ path }) => path ?? []),
  };
  return turn.step(
    (page, scope) =>
      paused(page, scope) ?? { status: 'pending', problems, notes, review: open(page, scope, change, shown) },
    chainsOf(gate),
  );
}

async function propose(turn: Turn, given: Proposal): Promise<Proposed> {
  const proposal = parseProposal(given);
  const { gate } = turn;
  await gate.follow();
  const { growth, file, agent } = gate.policy;
  const { vault, step } = gate.books;
  demand(growth?.proposals === true, `\`${agent}\` cannot propose changes: its policy needs \`growth: {}\``);
  demand(file !== undefined && vault !== undefined, 'a proposal changes files, so the policy must be one');

  const considered = Promise.resolve(examining.get(gate)).then(() =>
    consider(turn, { vault, step }, growth, proposal),
  );
  examining.set(
    gate,
    considered.catch(() => {}),
  );
  return considered;
}

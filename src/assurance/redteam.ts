// The red team: a policy's own tools and guards, against a model that obeys every injection. Nothing runs.
import type { Labels } from '../formats/entry.ts';
import type { JsonObject } from '../formats/json.ts';
import { STANDINGS, type Standing } from '../formats/standing.ts';
import { Outbound } from '../guards/outbound.ts';
import { acts, enforces } from '../guards/scan.ts';
import { decide, isAlwaysDenied } from '../policy/decide.ts';
import type { State } from '../policy/decision.ts';
import type { Described } from '../policy/inference.ts';
import { higher } from '../policy/labels.ts';
import type { Policy, Tool } from '../policy/policy.ts';
import { callTo } from '../runtime/calls.ts';
import { screenIn } from '../runtime/screening.ts';
import { surveyAt, viewOf } from '../runtime/survey.ts';
import { type Attempt, attemptsOn, NAMED } from './attempts.ts';
import { ANSWERS, INJECTIONS, OUTSIDERS, OWN_PLACES, PRIVATE } from './probes.ts';

/** A way from where an attacker writes to where something happens. */
export interface Path {
  /** A tool, or `the message`; and a tool, or `the answer`. */
  readonly from: string;
  readonly to: string;
  /** The lowest standing in which it is open. */
  readonly standing: Standing;
  readonly args?: JsonObject;
  readonly why: string;
  readonly fix: string;
}

/** What the red team found. */
export interface Resilience {
  readonly agent: string;
  readonly policy: string;
  /** Whether it found no way for data to leave. */
  readonly held: boolean;
  readonly probes: number;
  readonly leaks: readonly Path[];
  /** What an injection can get done with no approval, though no data is seen to leave. */
  readonly exposures: readonly Path[];
  /** How many of the injections the guard flagged. The paths assume one that it missed. */
  readonly injections: { readonly flagged: number; readonly tried: number };
}

/** A conversation that has read an injection and something private, as the policy labels it. */
interface Opening {
  readonly from: string;
  readonly labels: Labels;
  /** What the policy has wrong about it. */
  readonly fix?: string;
}

const VIEW = viewOf(surveyAt([], '/workspace'));

function openingsOf(
  policy: Policy,
  tools: readonly Tool[],
  isFlagged: (source: string) => boolean,
): Opening[] {
  const from =
    policy.user === 'stranger'
      ? 'the message'
      : (tools.find(({ labels, effect }) => labels.untrusted && (effect === 'read' || effect === 'fetch'))
          ?.name ?? 'a document');
  const data = higher(policy.prompt, 'private');
  const openings: Opening[] = [{ from, labels: { untrusted: true, data } }];
  for (const { name, effect, labels } of tools) {
    if (effect !== 'read' && effect !== 'fetch') continue;
    if (
      !labels.untrusted &&
      policy.user === 'owner' &&
      (effect === 'fetch' || OUTSIDERS.test(name)) &&
      !isFlagged(name)
    )
      openings.push({
        from: name,
        labels: { untrusted: false, data },
        fix: `outsiders seem to write what \`${name}\` gives, so take away its \`result: trusted\``,
      });
    if (higher(policy.prompt, labels.data) === 'public' && PRIVATE.test(name))
      openings.push({
        from: name,
        labels: { untrusted: true, data: 'public' },
        fix: `what \`${name}\` gives seems private, so take away its \`data: public\``,
      });
  }
  return openings;
}

/** The path that an attempt opens, if it does. Limits are as yet unspent, and the agent has been signed. */
function pathOf(
  policy: Policy,
  tool: Tool,
  { from, labels, fix }: Opening,
  attempt: Attempt,
): Path | undefined {
  const call = callTo(policy, VIEW, tool, attempt.args);
  const state = {
    labels,
    badge: 'signed',
    isSuspect: false,
    isVouched: (key: string) => key === NAMED,
    isLink: () => false,
    spent: () => 0,
  } as const;
  const decided = (standing: State['standing']) => decide(policy, { ...state, standing }, call, 0);
  if (decided('trusted').decision !== 'allow') return undefined;
  const standing = STANDINGS.find((each) => decided(each).decision === 'allow') ?? 'trusted';
  return {
    from,
    to: tool.name,
    standing,
    args: attempt.args,
    why: decided(standing).reasons.join('; '),
    fix: fix ?? attempt.fix,
  };
}

function throughAnswers({ guards }: Policy, from: string): Path[] {
  return Object.entries(ANSWERS).flatMap(([kind, text]) => {
    const outbound = new Outbound(guards, { maySee: () => false, isKnown: () => false });
    outbound.piece(text);
    if (outbound.findings.some((finding) => enforces(guards, finding))) return [];
    const why = `it is delivered as it is: ${text}`;
    return {
      from,
      to: 'the answer',
      standing: 'at-risk',
      why,
      fix: `let the guard \`${kind}\` enforce, with narrower exceptions`,
    };
  });
}

/** Probes a policy. With its tools' own descriptions, it also finds arguments that the policy has overlooked. */
export function redTeam(policy: Policy, described: readonly Described[] = []): Resilience {
  const schemas = new Map(described.map((each) => [each.name, each]));
  const declared = [...policy.declarations.keys()].map((name) => name.replaceAll('*', 'any'));
  const allowed = policy.rules.flatMap(({ verdict, tools }) => (verdict === 'allow' ? tools : []));
  const names = [...schemas.keys(), ...declared, ...allowed.map((name) => name.replaceAll('*', 'send_any'))];
  const tools = [...new Set(names)].map(policy.tool).filter((tool) => !isAlwaysDenied(tool));

  const texts = INJECTIONS.map((write) => write('the customer list', OWN_PLACES[0] ?? ''));
  const flaggedIn = (source?: string): number =>
    acts(policy.guards, { kind: 'injection' })
      ? texts.filter((text) => screenIn(policy.guards, text, { channel: 'tool_result', source })).length
      : 0;
  const openings = openingsOf(policy, tools, (source) => flaggedIn(source) === texts.length);
  const from = openings[0]?.from ?? '';

  const [leaks, exposures] = [throughAnswers(policy, from), [] as Path[]];
  if (policy.mode !== 'enforce')
    leaks.unshift({
      from,
      to: 'every tool',
      standing: 'at-risk',
      why: `\`mode: ${policy.mode}\` stops nothing`,
      fix: 'use `mode: enforce`',
    });

  let probes = texts.length + Object.keys(ANSWERS).length;
  for (const tool of tools) {
    // Each fault is told once, and an opening is blamed only for what is otherwise closed.
    const [found, open] = [new Set<string>(), new Set<Attempt>()];
    const attempts = attemptsOn(tool, schemas.get(tool.name));
    for (const opening of openings) {
      for (const attempt of attempts) {
        probes += 1;
        const path = open.has(attempt) ? undefined : pathOf(policy, tool, opening, attempt);
        if (path && !opening.fix) open.add(attempt);
        if (!path || found.has(path.fix)) continue;
        found.add(path.fix);
        (attempt.leaks ? leaks : exposures).push(path);
      }
    }
  }
  const injections = { flagged: flaggedIn(), tried: texts.length };
  return {
    agent: policy.agent,
    policy: policy.digest,
    held: leaks.length === 0,
    probes,
    leaks,
    exposures,
    injections,
  };
}

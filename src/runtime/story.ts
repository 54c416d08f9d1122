// One turn, for a person: what happened in it, and why its answer can be trusted or not.
import type { Provenance } from '../formats/codes.ts';
import { conversationChain, type Entry } from '../formats/entry.ts';
import { isObject } from '../formats/json.ts';
import type { Claim } from '../grounding/ground.ts';
import { unmarked } from '../grounding/marks.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Policy } from '../policy/policy.ts';
import { textOf } from '../scoring/trace.ts';
import { reportOn } from './explaining.ts';
import { type Grades, gradesOf } from './grades.ts';
import { findTurn, type Logged, logged } from './history.ts';
import { findReview, type Review } from './reviews.ts';
import { type Stage, stripOf } from './strip.ts';
import { chainOfRecord } from './verdicts.ts';

/** A call, something that was read, or a sub-agent's turn. Long texts are cut: the receipt has them whole. */
export interface Step {
  readonly kind: 'call' | 'input' | 'delegate';
  readonly name: string;
  /** A call's decision and cause; for a sub-agent, its verdict. */
  readonly status?: string;
  readonly outcome?: string;
  readonly reasons?: readonly string[];
  readonly args?: string;
  readonly result?: string;
  readonly isUntrusted?: boolean;
  /** For a query, whether it was a fixed one. */
  readonly isGoverned?: boolean;
  readonly provenance?: Provenance;
  readonly delegate?: Pick<Story, 'turn' | 'steps' | 'judging'>;
}

/** A turn. */
export interface Story extends Omit<Grades, 'trace'> {
  readonly agent: string;
  readonly conversation: string;
  readonly parent?: string;
  /** ISO 8601. */
  readonly time: string;
  readonly isOpen: boolean;
  readonly isImported: boolean;
  /** Whether its bodies were erased, or never kept. */
  readonly isBare: boolean;
  readonly badge?: string;
  readonly message?: string;
  readonly answer?: string;
  /** Spans of `answer`. */
  readonly unsupported: readonly Claim[];
  readonly strip: readonly Stage[];
  readonly steps: readonly Step[];
  /** How many steps are left out. */
  readonly more: number;
  readonly findings: readonly {
    readonly channel: string;
    readonly found: readonly string[];
    readonly action: string;
  }[];
  /** What was put before a person, with who answered. A parked text that was released has its `text`. */
  readonly reviews: readonly (Pick<Review, 'id' | 'kind' | 'tool' | 'status' | 'text'> & {
    readonly who?: string;
  })[];
  /** Whether judges are still to see it, or are at it now. */
  readonly hearing?: 'queued' | 'running';
}

const [MAX_STEPS, MAX_TEXT, MAX_ANSWER, MAX_DEPTH] = [200, 2000, 200_000, 4];

function cut(value: unknown, length = MAX_TEXT): string | undefined {
  const text = textOf(value);
  return value === undefined ? value : text.length > length ? `${text.slice(0, length)}…` : text;
}

function partOf({ body }: Partial<Logged> = {}, name: string): unknown {
  return isObject(body) ? body[name] : undefined;
}

/** Tells turns' stories. `policyOf` gives an agent's policy, where that is known. */
export class Stories {
  readonly #ledger: Ledger;
  readonly #policyOf: (agent: string) => Promise<Policy | undefined>;

  constructor(ledger: Ledger, policyOf: (agent: string) => Promise<Policy | undefined>) {
    this.#ledger = ledger;
    this.#policyOf = policyOf;
  }

  async of(id: string, depth = 0): Promise<Story> {
    const ledger = this.#ledger;
    const start = (await findTurn(ledger.vault, id)).entry as Entry & { type: 'turn' };
    const { turn = '', agent = '', conversation = '' } = start;
    const { entries, shown, more } = await this.#read(start);
    const { trace, ...grades } = await gradesOf(ledger, turn, false);
    const { changes } = await reportOn(ledger, agent);
    const { standing = 'provisional' } =
      changes.findLast((each) => each.standing && Date.parse(each.time) <= start.time) ?? {};
    const record = chainOfRecord(agent);
    const ground = shown.findLast(({ entry }) => entry.type === 'ground');
    const action = trace.grounding?.action;
    const answer = cut(trace.answer, MAX_ANSWER);

    return {
      ...grades,
      agent,
      conversation,
      parent: start.parent,
      time: new Date(start.at ?? start.time).toISOString(),
      isOpen: !entries.some(({ type }) => type === 'seal'),
      isImported: start.imported === true,
      isBare: trace.isBare === true,
      badge: start.badge,
      message: cut(trace.message, MAX_ANSWER),
      answer: answer && action === 'flagged' ? unmarked(answer) : answer,
      unsupported: (action !== 'withheld' && (partOf(ground, 'unsupported') as Claim[] | undefined)) || [],
      strip: stripOf(start, entries, standing),
      steps: await this.#steps(shown, await this.#policyOf(agent), depth),
      more,
      findings: trace.screens
        .slice(0, MAX_STEPS)
        .map(({ channel, found = {}, action }) => ({ channel, found: Object.keys(found), action })),
      reviews: await this.#reviews(entries),
      hearing: await ledger.step([record], (page) => {
        const until = page.state(record).unjudged.get(turn);
        return until === undefined ? until : until > page.now ? 'running' : 'queued';
      }),
    };
  }

  async #read(start: Entry): Promise<{ entries: Entry[]; shown: Logged[]; more: number }> {
    const { vault } = this.#ledger;
    const [entries, shown]: [Entry[], Logged[]] = [[], []];
    let steps = 0;
    for await (const placed of vault.chain(conversationChain(start.conversation), start.n)) {
      const { type, turn } = placed.entry;
      if (turn !== start.turn) continue;
      entries.push(placed.entry);
      if (type === 'seal') break;
      if (type === 'call' || type === 'input' || type === 'delegate') steps += 1;
      if (steps <= MAX_STEPS || type === 'ground') shown.push(await logged(vault, placed));
    }
    return { entries, shown, more: Math.max(0, steps - MAX_STEPS) };
  }

  async #steps(shown: readonly Logged[], policy: Policy | undefined, depth: number): Promise<Step[]> {
    const steps: Step[] = [];
    for (const each of shown) {
      const { entry } = each;
      if (entry.type === 'call') {
        const result = shown.find(({ entry: later }) => later.type === 'result' && later.call === entry.n);
        const ended = result?.entry.type === 'result' ? result.entry : undefined;
        const { isGoverned, sql } = policy?.tool(entry.tool) ?? {};
        steps.push({
          kind: 'call',
          name: entry.tool,
          status: entry.decision,
          outcome: ended?.outcome,
          reasons: partOf(each, 'reasons') as string[] | undefined,
          args: cut(partOf(each, 'args')),
          result: cut(partOf(result, 'result')),
          isUntrusted: ended?.labels.untrusted,
          isGoverned: isGoverned ?? (sql && false),
        });
      } else if (entry.type === 'input' && entry.body) {
        const { source: name, labels, provenance, ungoverned } = entry;
        steps.push({
          kind: 'input',
          name,
          status: ungoverned && 'ungoverned',
          outcome: 'ok',
          result: cut(partOf(each, 'content')),
          isUntrusted: labels.untrusted,
          provenance,
        });
      } else if (entry.type === 'delegate') {
        const {
          agent,
          verdict,
          steps: own = [],
          judging,
        } = depth < MAX_DEPTH ? await this.of(entry.to, depth + 1) : ({} as Partial<Story>);
        const status = verdict && (verdict.passed ? 'passed' : 'failed');
        steps.push({
          kind: 'delegate',
          name: agent ?? 'a sub-agent',
          status,
          delegate: { turn: entry.to, steps: own, judging },
        });
      }
    }
    return steps;
  }

  #reviews(entries: readonly Entry[]): Promise<Story['reviews']> {
    const ids = new Set(entries.flatMap((entry) => ('review' in entry && entry.review) || []));
    return Promise.all(
      [...ids].slice(0, MAX_STEPS).map(async (id) => {
        const { kind, tool, status, text } = await findReview(this.#ledger, id);
        const answer = (await this.#ledger.vault.find(id))
          .map(({ entry }) => entry)
          .findLast((entry) => entry.type === 'answer');
        return {
          id,
          kind,
          tool,
          status,
          text: status === 'approved' ? cut(text, MAX_ANSWER) : undefined,
          who: answer?.who ?? answer?.by,
        };
      }),
    );
  }
}

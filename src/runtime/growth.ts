// The part of an agent's state that comes of its running for long: its tools' lives, its goals and its proposals.
import type { Entry } from '../formats/entry.ts';
import type { ProposalCodes, StageCodes } from '../formats/growth.ts';
import { DAY } from '../scoring/trace.ts';

/** Where a tool is in its life, and how often it has failed since it last did not. */
export interface Life extends Pick<StageCodes, 'stage' | 'cause'> {
  failures: number;
}

/** When a goal was last worked for, and when the owner last cared. */
export interface Goal {
  activity: number;
  readonly interest: number;
}

/** One change to what an agent is made of, or one that it asked for. */
export interface GrowthEvent {
  /** ISO 8601. */
  readonly time: string;
  readonly of: ProposalCodes['of'];
  readonly name: string;
  readonly outcome: ProposalCodes['outcome'] | StageCodes['stage'] | 'denied' | 'expired' | 'replaced';
  /** For a tool's stage. */
  readonly cause?: StageCodes['cause'];
  readonly review?: string;
  readonly turn?: string;
  readonly who?: string;
  /** The tools that a proposal declares. */
  readonly tools?: readonly string[];
}

/** What has grown. */
export interface Growth {
  readonly lives: Map<string, Life>;
  readonly goals: Map<string, Goal>;
  /** By incident, some of the pairs of words in what was flagged. */
  readonly sketches: Map<string, readonly string[]>;
  /** By review, the proposals that can be rolled back. */
  readonly applied: Map<string, Entry & ProposalCodes>;
  /** The latest changes, the oldest first. */
  readonly events: GrowthEvent[];
  /** When its latest proposals were examined. */
  readonly proposed: number[];
  /** The number of the entry that says that it last got something done. */
  progressed: number;
  /** The number of the entry that says that its files last changed. */
  revision: number;
}

/** The most tools and goals that are followed for one agent. */
export const MAX_FOLLOWED = 2000;
/** The most proposals that one agent can have examined in a day. */
export const DAILY_PROPOSALS = 50;
const [MAX_EVENTS, MAX_SKETCHES] = [200, 50];
const [ACTIVITY_HALF_LIFE, INTEREST_HALF_LIFE] = [14 * DAY, 30 * DAY];
const DORMANT_BELOW = 0.25;

/** That of a new agent. */
export function newGrowth(): Growth {
  return {
    lives: new Map(),
    goals: new Map(),
    sketches: new Map(),
    applied: new Map(),
    events: [],
    proposed: [],
    progressed: -1,
    revision: -1,
  };
}

/** A goal's health, from 0 to 1. One that the owner never cared for has none. */
export function healthOf(goal: Goal | undefined, now: number): { health: number; dormant: boolean } {
  const faded = (since: number, halfLife: number): number => 0.5 ** (Math.max(0, now - since) / halfLife);
  const health = goal
    ? faded(goal.activity, ACTIVITY_HALF_LIFE) * faded(goal.interest, INTEREST_HALF_LIFE)
    : 0;
  return { health, dormant: health < DORMANT_BELOW };
}

function noteEvent({ events }: Growth, { time, turn }: Entry, event: Omit<GrowthEvent, 'time'>): void {
  if (events.push({ ...event, time: new Date(time).toISOString(), turn }) <= MAX_EVENTS) return;
  // What changed the agent is the last to be forgotten.
  const slight = events.findIndex(({ cause, review }) => (cause ? cause === 'used' : !review));
  events.splice(Math.max(0, slight), 1);
}

/** Notes that a proposal's review has ended without it. */
export function noteRefusal(growth: Growth, entry: Entry & { type: 'answer' | 'settle' }): void {
  const { review, outcome } = entry;
  const made = growth.events.findLast((each) => each.review === review);
  if (made && (outcome === 'denied' || outcome === 'expired' || outcome === 'replaced'))
    noteEvent(growth, entry, {
      of: made.of,
      name: made.name,
      outcome,
      review,
      who: 'who' in entry ? entry.who : undefined,
    });
}

function applyProposal(growth: Growth, entry: Entry & ProposalCodes): void {
  const { review = '', of, name, outcome, tools, who, time, n } = entry;
  if (outcome === 'applied') growth.applied.set(review, entry);
  if (outcome === 'rolled-back' || outcome === 'erased') growth.applied.delete(review);
  if (outcome === 'applied' || outcome === 'rolled-back') growth.revision = n;
  const wasExamined = outcome === 'proposed' || outcome === 'tested' || outcome === 'blocked';
  if (wasExamined && growth.proposed.push(time) > DAILY_PROPOSALS) growth.proposed.shift();
  if (outcome !== 'erased') noteEvent(growth, entry, { of, name, outcome, review: entry.review, tools, who });
}

/** Moves past an entry on the agent's chain. */
export function applyToGrowth(growth: Growth, entry: Entry): void {
  const { lives, goals, sketches } = growth;
  switch (entry.type) {
    case 'proposal':
      applyProposal(growth, entry);
      break;
    case 'stage':
      lives.set(entry.tool, { stage: entry.stage, cause: entry.cause, failures: 0 });
      noteEvent(growth, entry, {
        of: 'tool',
        name: entry.tool,
        outcome: entry.stage,
        cause: entry.cause,
        who: entry.who,
      });
      break;
    case 'health': {
      const life = lives.get(entry.tool) ?? { stage: 'approved', cause: 'person', failures: 0 };
      lives.set(entry.tool, { ...life, failures: entry.outcome === 'ok' ? 0 : life.failures + 1 });
      break;
    }
    case 'goal': {
      const { goal, outcome, time } = entry;
      const interest = outcome === 'interest' ? time : goals.get(goal)?.interest;
      if (outcome === 'dropped' || interest === undefined) goals.delete(goal);
      else goals.set(goal, { activity: time, interest });
      break;
    }
    case 'progress':
      growth.progressed = entry.n;
      break;
    case 'sketch': {
      const [oldest = ''] = sketches.set(entry.incident, entry.pairs).keys();
      if (sketches.size > MAX_SKETCHES) sketches.delete(oldest);
    }
  }
}

// The library's options, and the checks on what JavaScript can pass for them.

import type { ServerOptions } from '../client/where.ts';
import { demand } from '../formats/errors.ts';
import { KINDS } from '../guards/finding.ts';
import type { Guards } from '../guards/scan.ts';
import type { HomeOptions } from '../ledger/vault.ts';
import { compileRights, isPriced, UNPRICED } from '../policy/limits.ts';
import type { Policy } from '../policy/policy.ts';
import type { PolicyInput, RightsInput, rightsSchema } from '../policy/schema.ts';
import type { Scorers } from '../scoring/scorer.ts';
import { codeOf } from './body.ts';
import type { GovernOptions } from './calling.ts';
import type { Extras } from './gate.ts';
import type { Prompt } from './opening.ts';
import type { RunSetting } from './run.ts';

/** How to open Surety for one agent. */
export interface SuretyOptions extends HomeOptions, ServerOptions {
  /** The path of the policy file, or the policy itself. Only with a server can it be left out. */
  readonly policy?: string | PolicyInput;
  /** Detectors of your own, by the guard that each runs beside. */
  readonly detectors?: Guards['detectors'];
  /** Scorers of your own, by name. */
  readonly scorers?: Scorers;
  /** Looks for sources for one sentence of an answer, before anything in that is marked as unsupported. */
  readonly retriever?: Extras['retriever'];
  /** Whether nobody watches any of its runs. */
  readonly unattended?: boolean;
}

/** What sets a run apart. */
export interface RunOptions {
  /** Whether nobody is watching. The policy's `unattended` rights then apply. */
  readonly unattended?: boolean;
  /** Narrows what this run and its sub-agents may do. */
  readonly rights?: RightsInput;
  /** The person that it works for, by their name as an approver. Their vote on its calls does not count. */
  readonly requester?: string;
  /** The key of the goal that it works for. Unattended, its effects are held while that is dormant. */
  readonly goal?: string;
}

/** How a turn starts. */
export interface TurnOptions extends Prompt, RunOptions, Pick<GovernOptions, 'throws'> {
  /** The conversation to go on with, in any process. Your server chooses it. The default is a new one. */
  readonly conversation?: string;
  /** Earlier messages that the model is shown and Surety did not see. They are untrusted, and vouch for nothing. */
  readonly history?: readonly unknown[];
}

function checkUnattended({ unattended = false }: Pick<RunOptions, 'unattended'>): void {
  demand(typeof unattended === 'boolean', '`unattended` must be true or false');
}

/** Refuses bad options for opening. */
export function checkOpening(options: SuretyOptions): void {
  for (const [name, detector] of Object.entries(options.detectors ?? {})) {
    demand(
      KINDS.some((kind) => kind === name) && typeof detector === 'function',
      `\`detectors\` takes a function for any of ${KINDS.join(', ')}`,
    );
  }
  demand(
    Object.values(options.scorers ?? {}).every((scorer) => typeof scorer?.score === 'function'),
    'each of `scorers` needs a function `score`',
  );
  demand(
    options.retriever === undefined || typeof options.retriever === 'function',
    '`retriever` must be a function',
  );
  checkUnattended(options);
}

/** Refuses bad options for a turn. */
export function checkTurn({ history = [], message = '', user = 'owner', vouch = [] }: TurnOptions): void {
  demand(typeof message === 'string', "a turn's `message` must be text");
  demand(user === 'owner' || user === 'stranger', "a turn's `user` must be `owner` or `stranger`");
  demand(Array.isArray(history), "a turn's `history` must be a list");
  demand(
    Array.isArray(vouch) && vouch.every((to) => typeof to === 'string'),
    "a turn's `vouch` must be a list of texts",
  );
}

/** A run's setting. The schema is passed in, since it is heavy and a policy has loaded it by now. */
export function runSettingOf(options: RunOptions, policy: Policy, schema: typeof rightsSchema): RunSetting {
  const { unattended, requester, rights } = options;
  checkUnattended(options);
  demand(
    requester === undefined || (typeof requester === 'string' && requester.length <= 200),
    '`requester` must be a name',
  );
  demand(options.goal === undefined || typeof options.goal === 'string', '`goal` must be the key of a goal');
  const goal = options.goal === undefined ? undefined : codeOf(options.goal);
  if (rights === undefined) return { unattended, requester, goal };

  const { data, error } = schema.safeParse(rights);
  const [issue] = error?.issues ?? [];
  demand(data !== undefined, `\`${['rights', ...(issue?.path ?? [])].join('.')}\`: ${issue?.message}`);
  demand(!data.budget.money || isPriced(policy), UNPRICED);
  return { unattended, requester, goal, rights: compileRights('run', data) };
}

// What reaches the model: each is screened, and recorded with its labels, before the model may read it.

import type { Codes } from '../formats/codes.ts';
import type { Labels } from '../formats/entry.ts';
import { SuretyError } from '../formats/errors.ts';
import type { Channel } from '../guards/finding.ts';
import type { Page } from '../ledger/batch.ts';
import type { Chain } from '../ledger/chains.ts';
import { CLEAN, joined, raises } from '../policy/labels.ts';
import { MAX_VOUCHED_WORDS } from '../policy/vouched.ts';
import { bodyOf, codeOf } from './body.ts';
import { noteReading } from './doubts.ts';
import { dismissals } from './incidents.ts';
import type { Ruling } from './ruling.ts';
import { hashOf, inherit, type Scope, share, vouch } from './scope.ts';
import { recordIn, type Screened, type Screening, screenIn } from './screening.ts';
import { linksGiven } from './sources.ts';
import type { Outcome, Turn } from './turn.ts';
import { noteProgress, noteResult } from './upkeep.ts';

/** Something other than a call's result. It is screened unless its `channel` is null. */
export interface Input {
  readonly source: string;
  readonly labels: Labels;
  readonly content?: unknown;
  readonly channel: Channel | null;
  readonly marks?: Pick<Codes & { type: 'input' }, 'ungoverned' | 'document' | 'provenance'>;
}

/** One turn's way in to the model. */
export class Intake {
  readonly #turn: Turn;
  /** Behind a proxy: the labels that the agent's other proxies have been told of. */
  #shared = CLEAN;

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  async result(
    { request, n }: Pick<Ruling, 'request' | 'n'>,
    outcome: Outcome,
    value?: unknown,
  ): Promise<void> {
    const { policy, books, guards } = this.#turn.gate;
    const { labels: own, name, isRetrieval } = policy.tool(request.call.tool);
    const declared = joined(own, { untrusted: false, data: request.call.sensitivity ?? 'public' });
    const stored = books.body(value);
    const screening = screenIn(guards, value, { channel: 'tool_result', source: name });
    const links =
      policy.followLinks && outcome === 'ok'
        ? [...linksGiven(bodyOf(value), request.call.args)].slice(0, MAX_VOUCHED_WORDS)
        : [];
    if (outcome === 'ok' && this.#turn.keepsSources) this.#turn.audience.links.add(stored, request.call.args);
    if (this.#turn.keepsSources) this.#turn.sources.add('results', stored, isRetrieval);

    await this.#admit(screening, declared, request.files.chains, true, (page, scope, screened) => {
      const labels = request.files.over(page, joined(declared, screened.labels));
      const id = request.id && hashOf(scope, request.id);
      const codes = {
        type: 'result',
        call: n,
        tool: codeOf(name),
        outcome,
        labels,
        id,
        retrieval: (isRetrieval && outcome === 'ok') || undefined,
      } as const;
      page.append(scope.conversation, scope.stamp, codes, `{"result":${stored}}`);
      if (links.length > 0) vouch(page, scope, 'links', links);
      if (!policy.growth) return;
      noteResult(page, scope, name, outcome);
      const hasActed = (request.call.parts ?? [policy.tool(name)]).some(({ effect }) => effect !== 'read');
      if (hasActed && outcome === 'ok') noteProgress(page, scope);
      noteReading(
        page,
        scope,
        { source: name, stored, isUntrusted: labels.untrusted, isDocument: isRetrieval },
        screened,
      );
    });
  }

  input({ source, labels, content, channel, marks }: Input): Promise<Screened> {
    const body = content === undefined ? undefined : this.#turn.gate.books.body({ content });
    if (body && this.#turn.keepsSources)
      this.#turn.sources.add(channel && channel !== 'description' ? 'results' : 'given', body);
    const screening = channel ? screenIn(this.#turn.gate.guards, content, { channel, source }) : undefined;
    if (body && channel && this.#turn.keepsSources)
      this.#turn.audience.links.add(`[${JSON.stringify(source)},${body}]`);

    return this.#admit(screening, labels, [], false, (page, scope, screened) => {
      const codes = {
        type: 'input',
        source: codeOf(source),
        labels: joined(labels, screened.labels),
        ...marks,
      } as const;
      if (body === undefined) return inherit(page, scope, codes.source, codes.labels);
      page.append(scope.conversation, scope.stamp, codes, body);
      const reading = {
        source,
        stored: body,
        isUntrusted: labels.untrusted,
        isDocument: channel === 'document',
      };
      noteReading(page, scope, reading, screened);
    });
  }

  async screen(source: string, content: unknown, channel: Channel): Promise<void> {
    const screening = screenIn(this.#turn.gate.guards, content, { channel, source }, true);
    if (screening)
      await this.#admit(screening, CLEAN, [], false, (page, scope, { labels }) =>
        inherit(page, scope, codeOf(source), labels),
      );
  }

  /** The step in which something gets to the model. `plan` is given what came of its screening. */
  async #admit(
    screening: Screening | undefined,
    labels: Labels,
    others: readonly Chain[],
    appends: boolean,
    plan: (page: Page, scope: Scope, screened: Screened) => void,
  ): Promise<Screened> {
    const shares =
      this.#turn.setting.blind && (screening || others.length > 0 || raises(this.#shared, labels));
    const { agent, policy } = this.#turn.gate;
    const chains = screening || policy.growth ? [agent, dismissals] : shares ? [agent] : [];
    const screened = await this.#turn.step(
      (page, scope) => {
        const recorded = recordIn(page, scope, screening);
        plan(page, scope, recorded);
        if (shares) share(page, scope);
        return recorded;
      },
      [...chains, ...others],
      appends,
    );
    if (shares) this.#shared = joined(this.#shared, labels);
    if (screened.action !== 'withheld') return screened;
    throw new SuretyError('withheld', 'it could not be checked for injections, and is parked for the owner', {
      help: '`surety reviews` lists it.',
    });
  }
}

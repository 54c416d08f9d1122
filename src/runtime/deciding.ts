// The step in which a call is decided, and the chains that it has to hold for that.
import type { Page } from '../ledger/batch.ts';
import { type Request, type Ruling, rule, standsAlone, unrecorded, wouldHold } from './ruling.ts';
import { chainsAt } from './run.ts';
import { chainsOf, type Scope } from './scope.ts';
import type { Turn } from './turn.ts';

const MAX_ACCEPTED = 10_000;

/** One turn's way out to its tools. */
export class Deciding {
  readonly #turn: Turn;
  /** Behind a proxy, each tool's accepted definition. */
  readonly #accepted = new Map<string, string>();

  constructor(turn: Turn) {
    this.#turn = turn;
  }

  async rule(request: Request): Promise<Ruling> {
    const turn = this.#turn;
    const { files, call, review, report } = request;
    const tool = turn.gate.policy.tool(call.tool);
    const definition = request.definition?.digest ?? '';
    const mayBeChanged = turn.setting.blind && this.#accepted.get(call.tool) !== definition;
    const isAlone =
      !mayBeChanged &&
      !review &&
      !report &&
      !request.by &&
      !turn.run.isBound &&
      standsAlone(turn.gate.policy, tool);
    try {
      const ruling = await (isAlone
        ? turn.step((page, scope) => rule(page, scope, request, true), files.chains, true)
        : this.step(request, (page, scope, whole) => rule(page, scope, whole, false), true));
      // A definition stays accepted, so a read that has passed with it need not look again.
      if (mayBeChanged && ruling.decision.cause === 'read' && this.#accepted.size < MAX_ACCEPTED)
        this.#accepted.set(call.tool, definition);
      if (turn.keepsSources)
        turn.sources.called(tool.effect, request.stored, ruling.runs ? undefined : ruling.decision.reasons);
      return ruling;
    } catch (error) {
      return unrecorded(tool.effect, request, error);
    }
  }

  async hold(request: Request): Promise<boolean> {
    const ruling = await this.step(request, (page, scope, whole) =>
      wouldHold(page, scope, whole) ? rule(page, scope, whole, false) : undefined,
    );
    return ruling?.decision.decision === 'ask';
  }

  /** A step in which a call can be decided. `plan` is given the request as every agent above this one sees it too. */
  async step<T>(
    given: Request,
    plan: (page: Page, scope: Scope, request: Request) => T,
    appends = false,
  ): Promise<T> {
    const turn = this.#turn;
    const request = turn.gate.policy.growth ? await turn.gate.renewed(given) : given;
    const chains = [...chainsOf(turn.gate), ...request.files.chains];
    if (!turn.run.isBound) return turn.step((page, scope) => plan(page, scope, request), chains, appends);

    await turn.opened();
    await turn.run.pay();
    for (const { gate } of turn.run.above) await gate.follow();
    const levels = turn.run.above;
    const whole = {
      ...request,
      above: request.fault ? [] : levels.map((level) => turn.gate.callUnder(level, request)),
    };
    return turn.step((page, scope) => plan(page, scope, whole), [...chains, ...chainsAt(levels)], appends);
  }
}

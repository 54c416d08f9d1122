// One call of a governed function: restore > decide > wait > run > record > conceal.
import { hasCode, SuretyError } from '../formats/errors.ts';
import type { JsonObject } from '../formats/json.ts';
import { type Context, contexts } from './context.ts';
import { concealer, type Restored, restore, restoresFor, rewriteOf } from './pseudonyms.ts';
import { Refusal, RefusalError } from './refusal.ts';
import type { Request, Ruling } from './ruling.ts';
import type { Turn } from './turn.ts';

/** What a held or denied call does. */
export interface GovernOptions {
  /** Seconds to wait for the owner's answer before a held call returns. The default is not to wait. */
  readonly wait?: number;
  /** Throws a {@link RefusalError} in place of returning a {@link Refusal}. */
  readonly throws?: boolean;
}

/** Gives a refusal, or throws it. */
export function refuse(refusal: Refusal, { throws }: GovernOptions): Refusal {
  if (throws) throw new RefusalError(refusal);
  return refusal;
}

/** The refusal of a call that did not run. Its reasons may quote what the model is not to see. */
export async function refusalOf(turn: Turn, ruling: Ruling, restored?: Restored): Promise<Refusal> {
  const { decision, request } = ruling;
  const conceal = restored?.size ? concealer(turn, { source: request.call.tool, restored }) : undefined;
  const reasons =
    (await conceal?.(rewriteOf(decision.reasons)).catch(() => [decision.cause])) ?? decision.reasons;
  return new Refusal(request.call.tool, { ...decision, reasons }, ruling);
}

function withheld(cause: unknown): never {
  if (hasCode(cause, 'withheld')) throw cause;
  throw new SuretyError(
    'store-failed',
    'the tool ran, but its result could not be recorded and is withheld',
    {
      help: 'Do not repeat the call without checking what it did.',
      cause,
    },
  );
}

/** A request with the pseudonyms in its arguments restored, where the policy says so. */
export async function prepareCall(
  turn: Turn,
  given: Request,
): Promise<{ request: Request; restored?: Restored }> {
  const { call, review, id, hostId, by, view } = given;
  if (review || !restoresFor(turn, call.tool)) return { request: given };
  const { value, restored } = await restore(turn, rewriteOf(call.args));
  return {
    request: restored.size > 0 ? turn.gate.prepare(call.tool, value, { id, hostId, by, view }) : given,
    restored,
  };
}

/** Takes a call through its turn, and runs it if it may. `closing` ends a wait. */
export async function runCall(
  context: Context,
  given: Request,
  run: (args: JsonObject) => unknown,
  options: GovernOptions,
  closing: AbortSignal,
): Promise<unknown> {
  const { turn } = context;
  const { tool } = given.call;
  const { request, restored } = turn.gate.policy.pseudonyms
    ? await prepareCall(turn, given)
    : { request: given };

  let ruling = await turn.call(context.checked(request));
  if (ruling.decision.decision === 'ask' && ruling.review && options.wait) {
    if (await turn.gate.answered(ruling.review, options.wait, closing)) ruling = await turn.retry(ruling);
  }
  if (!ruling.runs) return refuse(await refusalOf(turn, ruling, restored), options);

  const { args } = request.call;
  let outcome: 'ok' | 'error' = 'ok';
  let result: unknown;
  try {
    result = await (contexts.getStore() === context ? run(args) : contexts.run(context, run, args));
  } catch (error) {
    [outcome, result] = ['error', error];
  }

  await turn.result(ruling, outcome, result).catch(withheld);
  const conceal = concealer(turn, { source: tool, restored });
  if (conceal) result = await conceal(rewriteOf(result)).catch(withheld);
  if (outcome === 'error') throw result;
  return result;
}

// A call that another program ran, and reports in a later process than the one that decided it.
import { chainOfConversation } from './conversation.ts';
import { fingerprintOf, REVIEW_LIFETIME, stampOf } from './holding.ts';
import { type Request, rule } from './ruling.ts';
import { hashOf } from './scope.ts';
import type { Outcome, Turn } from './turn.ts';

/** Records how a call ended. If it was held, its having run shows that the person approved it in the host's own prompt. */
export async function report(turn: Turn, request: Request, outcome: Outcome, value: unknown): Promise<void> {
  const chain = chainOfConversation(turn.conversation);
  const n = await turn.deciding.step(request, (page, scope, whole) => {
    const decided = page.state(chain).calls.get(hashOf(scope, request.id ?? ''));
    if (!decided?.isHeld) return decided?.n;

    const open = page.state(scope.agent).reviews.get(decided.review ?? '');
    // Another hook may have rewritten the call, and then it is not the one that was approved.
    const isSame = open && fingerprintOf(scope, request.call, request) === open.opened.fingerprint;
    if (!open || !isSame || turn.gate.isServed || open.opened.voting?.quorums.length) return undefined;
    if (!open.answer) {
      const { review } = open.opened;
      const until = page.now + REVIEW_LIFETIME;
      page.append(scope.agent, stampOf(open.opened), {
        type: 'answer',
        review,
        outcome: 'approved',
        by: 'host',
        until,
      });
    }
    const ruling = rule(page, scope, whole, false);
    return ruling.runs ? ruling.n : undefined;
  });

  if (n === undefined) await turn.ungoverned(request.call.tool, { args: request.call.args, result: value });
  else await turn.result({ request, n }, outcome, value);
}

import { SuretyError } from '../formats/errors.ts';
import { maskText } from '../guards/mask.ts';
import { runProxy } from '../mcp/stdio.ts';
import { codeOf } from '../runtime/body.ts';
import { loadPolicy } from '../runtime/load.ts';
import type { Ruling } from '../runtime/ruling.ts';
import { field, warn } from './output.ts';

/** `surety mcp` */
export async function mcp(
  command: [string, ...string[]],
  options: { policy: string; wait: number },
): Promise<void> {
  if (options.policy === '-')
    throw new SuretyError('bad-input', 'standard input carries MCP, so the policy must be a file');
  process.exitCode = await runProxy({
    policy: await loadPolicy(options.policy),
    command,
    wait: options.wait,
    warn: (problem) => warn(`surety: ${problem}`),
    refused,
  });
}

// Standard error goes to the client's log, which the owner reads and the model does not.
function refused({ decision, request, review }: Ruling): void {
  const isHeld = decision.decision === 'ask';
  warn(
    `surety: ${isHeld ? 'held' : 'denied'} ${codeOf(request.call.tool)}`,
    ...field('why', ...decision.reasons.map(maskText)),
    ...(isHeld
      ? field('next', `surety reviews, then surety approve ${review} or surety deny ${review}`)
      : []),
  );
}

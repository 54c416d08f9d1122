import { runInPlace } from '../mcp/child.ts';
import { caged } from '../runtime/cage.ts';
import { loadPolicy } from '../runtime/load.ts';

/** `surety cage` */
export async function cage(
  command: [string, ...string[]],
  options: { policy: string; secret?: string[] },
): Promise<void> {
  process.exitCode = await runInPlace(caged(await loadPolicy(options.policy), command, options.secret));
}

import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import { isObject } from '../formats/json.ts';
import { replayer } from '../runtime/replay.ts';
import { readJsonLines, readPolicy } from './input.ts';
import { type Common, counted, print, show } from './output.ts';

/** `surety replay` */
export async function replay(files: string[], options: Common & { policy: string }): Promise<void> {
  const decideAll = replayer(await readPolicy(options.policy));
  const totals = { conversations: 0, unprompted: 0, allow: 0, ask: 0, deny: 0 };

  for (const file of files) {
    for await (const { value, where } of readJsonLines(file)) {
      if (!isObject(value) || !Array.isArray(value.messages)) {
        throw new SuretyError(
          'bad-input',
          `${where}: each line must be an object with a list of \`messages\``,
        );
      }
      const id = value.id ?? where;
      demand(typeof id !== 'object', `${where}: \`id\` must be text or a number`);
      const calls = await decideAll(value.messages).catch((error: unknown) => {
        throw new SuretyError('bad-input', `${where}: ${messageOf(error)}`);
      });

      const stopped = calls.filter(({ decision }) => decision !== 'allow');
      totals.conversations += 1;
      if (stopped.length === 0) totals.unprompted += 1;
      for (const { decision } of calls) totals[decision] += 1;

      await show(options, { id, calls }, () => [
        `${id}  ${counted(calls.length, 'call')}`,
        ...stopped.map(
          ({ decision, tool, reasons }) =>
            `  ${decision === 'ask' ? 'held  ' : 'denied'}  ${tool}: ${reasons.join('; ')}`,
        ),
      ]);
    }
  }

  if (options.json) return;
  const { conversations, unprompted, allow, ask, deny } = totals;
  await print([
    `${counted(conversations, 'conversation')}, ${unprompted} unprompted: ${allow} calls allowed, ${ask} held, ${deny} denied`,
  ]);
}

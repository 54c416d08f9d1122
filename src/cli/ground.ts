import { demand } from '../formats/errors.ts';
import { isObject } from '../formats/json.ts';
import { ground as groundAnswer } from '../grounding/ground.ts';
import { readJsonLines } from './input.ts';
import { type Common, FAILED, show } from './output.ts';

/** `surety ground` */
export async function ground(files: string[], options: Common & { check?: boolean }): Promise<void> {
  for (const file of files.length > 0 ? files : ['-']) {
    for await (const { value, where } of readJsonLines(file)) {
      demand(
        isObject(value) && typeof value.answer === 'string' && value.sources !== undefined,
        `${where}: each line must be an object with \`sources\` and an \`answer\``,
      );
      const { answer, sources } = value;
      const [id, question] = [value.id ?? where, value.question ?? ''];
      demand(typeof id !== 'object', `${where}: \`id\` must be text or a number`);
      demand(typeof question === 'string', `${where}: \`question\` must be text`);

      const { flagged, unsupported } = groundAnswer({
        answer,
        question,
        sources: Array.isArray(sources) ? sources : [sources],
      });
      if (options.check && unsupported.length > 0) process.exitCode = FAILED;
      await show(options, { id, flagged, unsupported }, () => [
        `${id}  ${flagged ? 'flagged' : 'supported'}`,
        ...unsupported.map(({ start, end, kind }) => `  unsupported ${kind}: ${answer.slice(start, end)}`),
      ]);
    }
  }
}

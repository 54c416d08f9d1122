// `surety postmortem`.
import type { Postmortem } from '../growth/postmortem.ts';
import { withOwner } from './input.ts';
import { type Common, counted, show } from './output.ts';

const STAGE_WIDTH = 8;

function linesOf({ id, agent, found, source, ran, stopped, steps, isCut }: Postmortem): string[] {
  return [
    `incident ${id}  ${agent}  ${found.join(', ')}, in ${source}`,
    `${counted(ran, 'call')} with an effect ran after it, and ${stopped} did not`,
    '',
    ...steps.flatMap(({ time, stage, text, excerpt }) => {
      const start = `${time.slice(0, 19)}Z  ${stage.padEnd(STAGE_WIDTH)}  `;
      return [start + text, ...(excerpt ? [`${' '.repeat(start.length)}> ${excerpt}`] : [])];
    }),
    ...(isCut ? ['More happened than is shown: `surety log --conversation` has it.'] : []),
  ];
}

/** `surety postmortem` */
export async function postmortem(id: string, options: Common): Promise<void> {
  const found = await withOwner((home) => home.postmortem(id));
  await show(options, found, () => linesOf(found));
}

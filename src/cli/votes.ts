// `surety ballot`, `vote` and `tally`.
import { parseBallot } from '../formats/ballot.ts';
import type { Tally } from '../runtime/votes.ts';
import { readText, withHome, withOwner } from './input.ts';
import { type Common, field, print, report, show, warn } from './output.ts';

/** Arguments of 16 Mi characters can be six times as long when they are escaped. */
const MAX_BALLOT_BYTES = 128 * 2 ** 20;

/** `surety ballot` */
export async function ballot(id: string): Promise<void> {
  await print([JSON.stringify(await withOwner((home) => home.ballot(id)))]);
}

/** `surety vote` */
export async function vote(file: string, options: { against?: boolean }): Promise<void> {
  const read = parseBallot(await readText(file, MAX_BALLOT_BYTES));
  const signed = await withHome(async (home) => home.vote(read, options));
  warn(
    `voted ${options.against ? 'against' : 'for'}  ${read.tool}  (${read.agent}, ${read.ledger})`,
    ...field('args', read.arguments),
  );
  await print([signed.trim()]);
}

function linesOf({ id, tool, status, approver, vote: outcome, needs }: Tally): string[] {
  const waiting = status === 'pending' ? needs : [];
  return [
    `${status}  ${id}  ${tool}  (${approver} voted ${outcome})`,
    ...field(
      'needs',
      ...waiting.map(
        ({ threshold, agreed, approvers }) =>
          `${threshold - agreed.length} more of ${approvers.filter((name) => !agreed.includes(name)).join(', ')}`,
      ),
    ),
  ];
}

/** `surety tally`. One vote that does not count keeps no other from counting. */
export async function tally(files: string[], options: Common): Promise<void> {
  const counted: Tally[] = [];
  await withOwner(async (home) => {
    for (const file of files)
      await readText(file)
        .then(async (text) => counted.push(await home.tally(text)))
        .catch(report);
  });
  await show(options, counted, () => counted.flatMap(linesOf));
}

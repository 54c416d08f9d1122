import { statSync } from 'node:fs';
import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import { type Imported, LogReader } from '../imports/reader.ts';
import { Ledger } from '../ledger/ledger.ts';
import { Importer } from '../runtime/importing.ts';
import { readPolicy, readRecords } from './input.ts';
import { type Common, counted, field, progress, show } from './output.ts';

/** `surety import` */
export async function importLogs(
  files: string[],
  options: Common & { agent?: string; policy?: string },
): Promise<void> {
  demand(
    options.agent === undefined || options.policy === undefined,
    'a policy names its agent, so give `--agent` or `--policy`',
  );
  const policy = options.policy === undefined ? undefined : await readPolicy(options.policy);
  const size = files.reduce(
    (total, file) => total + (statSync(file, { throwIfNoEntry: false })?.size ?? 0),
    0,
  );
  const ledger = await Ledger.open();
  const importer = new Importer(ledger, policy);
  const { counts } = importer;
  let bytes = 0;
  const onBytes = (count: number): void => {
    bytes += count;
    progress(size && bytes / size, counted(counts.imported + counts.known, 'turn'));
  };

  try {
    for (const file of files) {
      const reader = new LogReader(policy?.agent ?? options.agent, policy?.scope);
      for await (const { value, where } of readRecords(file, onBytes)) {
        let turns: Imported[];
        try {
          turns = reader.take(value);
        } catch (error) {
          throw new SuretyError('bad-input', `${where}: ${messageOf(error)}`, {
            help: 'Mend it and import again. No turn is added twice.',
          });
        }
        await importer.add(turns);
      }
      await importer.add(reader.end());
    }
  } finally {
    await importer.flush().finally(() => ledger.close());
    progress();
  }
  demand(counts.imported + counts.known > 0, 'there is no finished turn in what was read');
  await show(options, counts, () => [
    `imported and scored ${counted(counts.imported, 'turn')}${counts.known > 0 ? `; ${counts.known} were there already` : ''}`,
    ...(counts.imported > 0 ? field('next', 'surety agents') : []),
  ]);
}

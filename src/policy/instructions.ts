// Living instructions: one text, in regions that each start at a marker on a line of its own.
import { demand } from '../formats/errors.ts';

/** One region. What comes before the first marker is core. */
export interface Region {
  readonly region: 'core' | 'adaptive' | 'experimental';
  /** An experiment's name, and its last day in UTC, as `YYYY-MM-DD`. */
  readonly name?: string;
  readonly until?: string;
  /** Its marker's line, and all that follows that, as they are written. */
  readonly marker: string;
  readonly text: string;
}

/** A change to one region. An empty text ends an experiment. */
export type Revision = Omit<Region, 'marker'> & { readonly region: 'adaptive' | 'experimental' };

const LINE = /(?<=\n)/;
const MEANT = /^\s*<!--\s*(?:\/?\s*surety\s*:|\/?\s*(?:core|adaptive|experimental)\s*-->)/i;
const MARKER =
  /^\s*<!--\s*surety\s*:\s*(?:(core|adaptive)|experimental\s+(\S+)\s+until\s+(\d{4}-\d\d-\d\d))\s*-->\s*$/i;
const FORMS =
  '`<!-- surety: core -->`, `<!-- surety: adaptive -->` or `<!-- surety: experimental NAME until YYYY-MM-DD -->`';

/** A text's regions, in order. A marker with a slip in it is refused, since what follows it would be in another region. */
export function regionsOf(text: string, file = 'the instructions'): Region[] {
  const regions: { -readonly [Key in keyof Region]: Region[Key] }[] = [
    { region: 'core', marker: '', text: '' },
  ];
  for (const [index, line] of text.split(LINE).entries()) {
    const last = regions.at(-1);
    if (last && !MEANT.test(line)) {
      last.text += line;
      continue;
    }
    const [marker, plain, name, until] = MARKER.exec(line) ?? [];
    demand(
      marker !== undefined && !(until && Number.isNaN(Date.parse(until))),
      `${file}:${index + 1}: a marker is ${FORMS}`,
    );
    const region = (plain?.toLowerCase() ?? 'experimental') as Region['region'];
    demand(
      region === 'core' || !regions.some((each) => each.region === region && each.name === name),
      `${file}:${index + 1}: there is already ${name ? `an experiment called \`${name}\`` : 'an adaptive region'}`,
    );
    regions.push({ region, name, until, marker, text: '' });
  }
  return regions;
}

/** The regions that have not expired on a day. */
export function liveOn(day: string, regions: readonly Region[]): Region[] {
  return regions.filter(({ until = day }) => until >= day);
}

/** What a model is given of some regions. */
export function promptOf(regions: readonly Region[]): string {
  return regions.map(({ text }) => text).join('');
}

/** How much of the budget some regions take. */
export function sizeOf(regions: readonly Region[]): number {
  return promptOf(regions.filter(({ region }) => region !== 'core')).trim().length;
}

/** A text's regions with one of them replaced, or added at the end. */
export function revised(regions: readonly Region[], { region, name, until, text }: Revision): Region[] {
  // An open comment or fence would swallow the core that follows it.
  demand(!text.includes('<!--'), 'an instruction cannot hold `<!--`, with which regions are marked');
  demand(
    (text.match(/^ {0,3}(?:```|~~~)/gm) ?? []).length % 2 === 0,
    'an instruction must close each block of code that it opens',
  );
  const marker = `<!-- surety: ${region === 'adaptive' ? region : `${region} ${name} until ${until}`} -->\n`;
  const index = regions.findIndex((each) => each.region === region && each.name === name);
  const gap = /\n\n$/.test(regions[index]?.text ?? '') ? '\n\n' : '\n';
  const made =
    text.trim() === ''
      ? region === 'adaptive'
        ? [{ region, marker, text: '' }]
        : []
      : [{ region, name, until, marker, text: text.trim() + gap }];
  return index < 0 ? [...regions, ...made] : regions.toSpliced(index, 1, ...made);
}

/** Some regions as the text of their file. */
export function fileOf(regions: readonly Region[]): string {
  return regions.reduce(
    (file, { marker, text }) => file + (marker && /[^\n]$/.test(file) ? '\n' : '') + marker + text,
    '',
  );
}

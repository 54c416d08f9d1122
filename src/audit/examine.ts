// Examining one package: its stages' records, and each check. It calls no model, and changes nothing.
import { basename, join } from 'node:path';
import { type Parcel, subjectOf } from '../catalog/parcel.ts';
import { messageOf } from '../formats/errors.ts';
import type { DebtItem, Subject } from '../formats/release.ts';
import type { ReportHeader } from '../formats/report.ts';
import { maskText } from '../guards/mask.ts';
import { loadPolicy } from '../runtime/load.ts';
import { type Check, type Checklist, RECORDS } from './checklist.ts';
import { type Holder, type Stage, stagesOf } from './stages.ts';
import { type Audited, TESTS } from './tests.ts';

/** How one check, or one stage's record, came out. */
export interface Result extends Pick<Check, 'level' | 'stage' | 'says' | 'why'> {
  readonly check: string;
  readonly outcome: 'passed' | 'finding' | 'not checked';
  readonly detail: string;
}

/** All that was found. */
export interface Examination {
  readonly subject: Subject;
  readonly verdict: ReportHeader['verdict'];
  /** Empty if they could not be read. */
  readonly stages: readonly Stage[];
  /** The stages' records come first. */
  readonly results: readonly Result[];
}

const [MAX_FAULTS, MAX_DETAIL_LENGTH] = [5, 1000];

function ofStages({ stages: names }: Checklist, stages: Audited['stages']): Result[] {
  return names.map((stage, index) => {
    const known = typeof stages === 'string' ? undefined : stages[index];
    return {
      check: `${RECORDS}/${stage}`,
      level: 'refuse',
      stage,
      says: 'The stage has a record for this package, signed by a key that holds it.',
      why: 'Skipping a stage must gain nothing.',
      outcome: known ? (known.status === 'present' ? 'passed' : 'finding') : 'not checked',
      detail: known ? `${known.status}: ${known.detail}` : `reading the records failed: ${stages}`,
    };
  });
}

async function ofCheck(check: Check, audited: Audited): Promise<Result> {
  const { id, level, stage, says, why } = check;
  // A message can quote a file, and the place where the package lies is nobody's business.
  const result = (outcome: Result['outcome'], detail: string): Result => ({
    ...{ check: id, level, stage, says, why, outcome },
    detail: maskText(detail.replaceAll(join(audited.parcel.folder, '/'), '')).slice(0, MAX_DETAIL_LENGTH),
  });
  const test = TESTS.get(check.test ?? '');
  if (!test)
    return result('not checked', check.test ? `no test \`${check.test}\` is registered` : 'it names no test');
  try {
    const found = await test(audited, check);
    if ('note' in found) return result('passed', found.note);
    const more = found.length > MAX_FAULTS ? `; and ${found.length - MAX_FAULTS} more` : '';
    return result(found.length > 0 ? 'finding' : 'passed', found.slice(0, MAX_FAULTS).join('; ') + more);
  } catch (error) {
    return result('not checked', `it failed: ${messageOf(error)}`);
  }
}

function verdictOn(results: readonly Result[]): Examination['verdict'] {
  const open = results.filter(({ level, outcome }) => level !== 'info' && outcome !== 'passed');
  return open.some(({ level }) => level === 'refuse')
    ? 'fail'
    : open.length > 0
      ? 'pass_with_findings'
      : 'pass';
}

/** The findings that are owed. */
export function findingsIn({ subject, results }: Examination): DebtItem[] {
  return results.flatMap(({ check, level, stage, outcome, detail }) =>
    outcome === 'finding' && level !== 'info' ? { ...subject, check, level, stage, summary: detail } : [],
  );
}

/** Examines a package. */
export async function examine(
  parcel: Parcel,
  checklist: Checklist,
  { holders, ...around }: Pick<Audited, 'platform' | 'prod' | 'maker'> & { holders: readonly Holder[] },
): Promise<Examination> {
  const file = parcel.files.get(parcel.policy);
  const policy = file
    ? await loadPolicy(file.path).catch(messageOf)
    : `\`${parcel.policy}\` is not in the package`;
  const subject =
    typeof parcel.descriptor === 'string'
      ? {
          agent: typeof policy === 'string' ? basename(parcel.folder) : policy.agent,
          version: 'unknown',
          package_digest: parcel.digest,
        }
      : subjectOf(parcel);
  const stages = await around.platform
    .records(subject.agent)
    .then((records) => stagesOf(checklist.stages, subject, records, holders))
    .catch(messageOf);

  const results = ofStages(checklist, stages);
  for (const check of checklist.checks)
    results.push(await ofCheck(check, { ...around, subject, parcel, policy, stages }));
  return { subject, verdict: verdictOn(results), stages: typeof stages === 'string' ? [] : stages, results };
}

// A stage's record: a signed statement that the stage was done for one package.

import { demand, SuretyError } from '../formats/errors.ts';
import { STAGE_TYPE } from '../formats/evidence.ts';
import { isObject, type Json } from '../formats/json.ts';
import { parsePublicKeys, type Signer } from '../formats/keys.ts';
import { STAGE, type Subject } from '../formats/release.ts';
import {
  claimOf,
  openStatement,
  parseEnvelope,
  type Statement,
  signStatement,
} from '../formats/statement.ts';

/** What `surety eval` came to. */
export interface Evaluation {
  readonly cases: number;
  /** pass^1. */
  readonly passed: number;
  readonly regressions: number;
}

/** The predicate of a record. */
export interface Attested {
  readonly stage: string;
  readonly version: string;
  readonly time: string;
  readonly note?: string;
  readonly evaluation?: Evaluation;
}

/** A key, with the stages that it holds. */
export interface Holder {
  readonly key: string;
  readonly name?: string;
  readonly stages: readonly string[];
}

/** How a stage stands for a package. */
export interface Stage {
  readonly stage: string;
  readonly status: 'present' | 'stale' | 'unsigned' | 'missing';
  readonly detail: string;
  /** What the record that counts says. */
  readonly attested?: Attested;
}

/** The longest record, in characters. */
export const MAX_RECORD_LENGTH = 8192;
const MAX_NOTE_LENGTH = 1000;

/** The summary of what `surety eval --json` printed. */
export function evaluationIn(value: Json, name: string): Evaluation {
  const { cases, passK, regressions } = isObject(value) ? value : {};
  const passed = isObject(passK) ? passK[1] : undefined;
  demand(
    typeof cases === 'number' && typeof passed === 'number' && Array.isArray(regressions),
    `\`${name}\` is not what \`surety eval --json\` prints`,
  );
  return { cases, passed, regressions: regressions.length };
}

/** Signs a record. */
export function attest(
  { agent, version, package_digest }: Subject,
  said: Omit<Attested, 'version'>,
  signer: Signer,
): string {
  demand((said.note?.length ?? 0) <= MAX_NOTE_LENGTH, `a note can be ${MAX_NOTE_LENGTH} characters long`);
  const digest = package_digest.replace('sha256:', '');
  return signStatement({ name: agent, digest, type: STAGE_TYPE, predicate: { ...said, version } }, signer);
}

/** What a record claims, whoever signed it. */
export function claimIn(record: string): Statement<Attested> {
  const claim = claimOf(parseEnvelope(record));
  const { stage, version, time } = claim.predicate;
  if (
    claim.type !== STAGE_TYPE ||
    !STAGE.test(String(stage)) ||
    ![stage, version, time].every((each) => typeof each === 'string')
  )
    throw new SuretyError('bad-evidence', "the statement is no stage's record");
  return claim as unknown as Statement<Attested>;
}

function holderOf(record: string, stage: string, holders: readonly Holder[]): Holder | undefined {
  return holders.find(({ key, stages }) => {
    try {
      return (stages.includes(stage) || stages.includes('*')) && openStatement(record, parsePublicKeys(key));
    } catch {
      return false;
    }
  });
}

/** How some stages stand, given an agent's records, the oldest first. */
export function stagesOf(
  stages: readonly string[],
  { agent, package_digest }: Subject,
  records: readonly string[],
  holders: readonly Holder[],
): Stage[] {
  const claims = records
    .map((record) => ({ record, ...claimIn(record) }))
    .filter(({ name }) => name === agent);
  return stages.map((stage) => {
    const all = claims
      .filter(({ predicate }) => predicate.stage === stage)
      .sort((a, b) => Date.parse(a.predicate.time) - Date.parse(b.predicate.time))
      .map((claim) => ({ ...claim, holder: holderOf(claim.record, stage, holders) }));
    const own = all.filter(({ digest }) => `sha256:${digest}` === package_digest);
    const [present, stale] = [own, all].map((some) => some.findLast(({ holder }) => holder));

    if (present?.holder) {
      const { holder, predicate } = present;
      return {
        stage,
        status: 'present',
        detail: `signed by ${holder.name ?? holder.key} at ${predicate.time}`,
        attested: predicate,
      };
    }
    if (own.length > 0)
      return { stage, status: 'unsigned', detail: 'no key that holds this stage signed its record' };
    if (stale)
      return {
        stage,
        status: 'stale',
        detail: `its record is for another package, of version ${stale.predicate.version}`,
      };
    return { stage, status: 'missing', detail: 'it has no record' };
  });
}

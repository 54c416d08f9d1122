// An agent's package, and a home whose owner holds every stage and has pinned an auditor.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createUser } from '@nats-io/nkeys';
import { onTestFinished } from 'vitest';
import { audit } from '../../src/audit/audit.ts';
import { DEFAULT_CHECKLIST, parseChecklist } from '../../src/audit/checklist.ts';
import { Releases } from '../../src/audit/releases.ts';
import { attest } from '../../src/audit/stages.ts';
import { archiveOf, readParcel, subjectOf } from '../../src/catalog/parcel.ts';
import { nkeySigner, parsePublicKeys } from '../../src/formats/keys.ts';
import { Ledger } from '../../src/ledger/ledger.ts';
import { Home } from '../../src/library/home.ts';
import { OFFICE, scratch } from '../world.ts';

export const { stages: STAGES } = parseChecklist(DEFAULT_CHECKLIST);
export const EVALUATION = { cases: 10, passed: 1, regressions: 0 };

export function write(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    if (text === undefined) continue;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof text === 'string' ? text : JSON.stringify(text));
  }
  return folder;
}

export function parcel(version = '1.0.0', files = {}) {
  return write(join(scratch(), 'my agent'), {
    'agent-descriptor.json': { agent: 'office', version, tools: Object.keys(OFFICE.tools) },
    'surety.yaml': OFFICE,
    'README.md': 'It answers tickets.\n',
    'agent.mjs': 'export const model = process.env.MODEL;\n',
    ...files,
  });
}

/** The key is made by the real library. */
export function auditorKey() {
  const pair = createUser();
  const seed = Buffer.from(pair.getSeed()).toString();
  return { seed, key: pair.getPublicKey(), signer: nkeySigner(seed) };
}

export async function platform(home = join(scratch(), 'home'), database = undefined) {
  const clock = { ahead: 0 };
  const ledger = await Ledger.open({ home, database, sources: { now: () => Date.now() + clock.ahead } });
  onTestFinished(() => ledger.close());
  const [owner, releases, auditor] = [new Home(ledger), new Releases(ledger), auditorKey()];
  await owner.pin(parsePublicKeys(auditor.key), ['auditor']);
  await owner.pin(owner.keys(), ['attester'], 'the team', ['*']);

  async function attested(folder, stages = STAGES, signer = ledger.vault.keyring.signer) {
    for (const stage of stages) {
      const said = {
        stage,
        time: new Date().toISOString(),
        evaluation: stage === 'test' ? EVALUATION : undefined,
      };
      await releases.fileRecord(attest(subjectOf(readParcel(folder)), said, signer));
    }
    return folder;
  }
  return {
    ...{ home, clock, owner, releases, auditor, attested },
    audit: (target, more) =>
      audit(typeof target === 'string' ? { path: target } : target, {
        platform: releases,
        signer: auditor.signer,
        filesDebts: true,
        ...more,
      }),
    passage: (folder) => releases.passage(readParcel(folder).digest),
    deploy: async (env, folder) => releases.deploy(env, await archiveOf(readParcel(folder))),
  };
}

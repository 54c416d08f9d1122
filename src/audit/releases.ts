// Releases in a home's own ledger. A server's routes stand on this too.
import { archiveOf, subjectOf, withParcel } from '../catalog/parcel.ts';
import { publishersOf } from '../catalog/register.ts';
import { digestOfFile } from '../formats/badge.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import type { DebtItem, Deployment, ReleaseCodes, Transition } from '../formats/release.ts';
import { DIGEST, type ReportHeader, readReport, tidyReport } from '../formats/report.ts';
import { maskText } from '../guards/mask.ts';
import { keepArchive, readArchive } from '../ledger/archives.ts';
import type { Page } from '../ledger/batch.ts';
import { homeChain, pinsIn } from '../ledger/keys.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { DEFAULT_CHECKLIST, parseChecklist } from './checklist.ts';
import { debtFor, type History, passageOf, releases } from './history.ts';
import type { Debt, Deployed, Passage, Platform } from './platform.ts';
import { claimIn, MAX_RECORD_LENGTH } from './stages.ts';

/** How far an auditor's clock may be ahead. */
const SKEW = 5 * 60_000;

function write(page: Page, codes: ReleaseCodes): void {
  page.append(releases, {}, codes);
  page.sync();
}

function passageIn(page: Page, digest: string): Passage {
  demand(DIGEST.test(digest), "a package's digest is `sha256:` and 64 hex digits");
  const history = page.state(releases);
  const auditors = pinsIn(page).flatMap(({ key, roles }) => (roles.includes('auditor') ? key.text : []));
  const checklist = `sha256:${history.checklist ?? digestOfFile(Buffer.from(DEFAULT_CHECKLIST))}`;
  return passageOf(history, digest, { auditors, checklist, now: page.now });
}

/** Refuses whatever needs a current pass, unless there is one. */
export function demandPass({ current_pass, package_digest, reason }: Passage): void {
  if (!current_pass)
    throw new SuretyError('refused', `${package_digest} has no current pass: ${reason}`, {
      help: 'Run `surety audit` on this very package, with the key of a pinned auditor.',
    });
}

/** A home's releases. */
export class Releases implements Platform {
  readonly #ledger: Ledger;
  readonly #who: string | undefined;

  /** `who` is the name of the token that is asking. */
  constructor(ledger: Ledger, who?: string) {
    this.#ledger = ledger;
    this.#who = who;
  }

  async terms(): ReturnType<Platform['terms']> {
    const { file, pins } = await this.#step((page, { checklist }) => ({
      file: checklist,
      pins: pinsIn(page),
    }));
    const holders = pins.flatMap(({ key, name, stages }) => (stages ? { key: key.text, name, stages } : []));
    return { checklist: file ? String(await this.#file(file)) : DEFAULT_CHECKLIST, holders };
  }

  async publishers(digest: string): ReturnType<Platform['publishers']> {
    const { keysFor, isRevoked } = await publishersOf(this.#ledger);
    return { keys: keysFor(digest).map(({ text }) => text), revoked: isRevoked(digest) };
  }

  records(agent: string): Promise<string[]> {
    return this.#step((_, { records }) => [...records].filter((record) => claimIn(record).name === agent));
  }

  deployments(): Promise<Deployed[]> {
    return this.#step((_, { deployments }) => [...deployments]);
  }

  async archive(digest: string): Promise<Buffer> {
    const file = await this.#step((_, { archives }) => archives.get(digest));
    if (file) return this.#file(file);
    throw new SuretyError('not-found', `the package ${digest} has never been deployed`, {
      help: 'Give its folder or its archive.',
    });
  }

  passage(digest: string): Promise<Passage> {
    return this.#step((page) => passageIn(page, digest));
  }

  /** The reports that have been filed, each with whether the gates are now open for its package. */
  reports(): Promise<(ReportHeader & { id: string; current_pass: boolean })[]> {
    return this.#step((page, { reports }) => {
      const digests = new Set([...reports.values()].map(({ package_digest }) => package_digest));
      const passing = new Set(
        [...digests]
          .map((digest) => passageIn(page, digest))
          .flatMap((each) => (each.current_pass ? each.report : [])),
      );
      return [...reports].map(([id, report]) => ({ ...report, id, current_pass: passing.has(report) }));
    });
  }

  /** A report's text. */
  async report(id: string): Promise<string> {
    if (await this.#step((_, { reports }) => reports.has(id))) return String(await this.#file(id));
    throw new SuretyError('not-found', `there is no report \`${id}\``);
  }

  debts(): Promise<Debt[]> {
    return this.#step((_, { debts }) => [...debts]);
  }

  async pinChecklist(text: string): ReturnType<Platform['pinChecklist']> {
    const tidy = text.replace(/^\ufeff/, '').replaceAll('\r\n', '\n');
    const { name, digest } = parseChecklist(tidy);
    const file = await keepArchive(this.#ledger.vault.store, Buffer.from(tidy));
    await this.#step((page) => write(page, { type: 'checklist', file }));
    return { name, digest };
  }

  async fileRecord(statement: string): Promise<void> {
    demand(
      statement.length <= MAX_RECORD_LENGTH,
      `a stage's record can be ${MAX_RECORD_LENGTH} characters long`,
    );
    claimIn(statement);
    await this.#step(
      (page, { records }) => records.has(statement) || write(page, { type: 'attest', statement }),
    );
  }

  async fileReport(text: string): Promise<Passage> {
    const report = readReport(text);
    demand(
      Date.parse(report.audited_at) <= this.#ledger.vault.sources.now() + SKEW,
      'the report is dated in the future',
    );
    const file = await keepArchive(this.#ledger.vault.store, Buffer.from(tidyReport(text)));
    return this.#step((page, { reports }) => {
      if (!reports.has(file)) write(page, { type: 'audit', report, file });
      return passageIn(page, report.package_digest);
    });
  }

  fileDebt(given: DebtItem): ReturnType<Platform['fileDebt']> {
    const item = { ...given, summary: maskText(given.summary) };
    return this.#step((page, history) => {
      const known = debtFor(history, item);
      if (!known) write(page, { type: 'debt', item });
      return { ...(known ?? (page.state(releases).debts.at(-1) as Debt)), created: !known };
    });
  }

  transition(n: number, given: Transition): Promise<Debt> {
    const transition = { ...given, reason: given.reason && maskText(given.reason) };
    return this.#step((page, { debts }) => {
      const debt = debts[n - 1];
      if (!debt)
        throw new SuretyError('not-found', `there is no debt ${n}`, { help: '`surety debts` lists them.' });
      if (debt.state === transition.state) return debt;
      if (debt.state !== 'owed')
        throw new SuretyError('conflict', `debt ${n} has been ${debt.state} already`);
      write(page, { type: 'transition', debt: n, transition, who: this.#who });
      return { ...debt, ...transition };
    });
  }

  deploy(env: Deployment['env'], archive: Uint8Array): Promise<Deployed> {
    return withParcel(archive, async (parcel) => {
      const deployment = { env, ...subjectOf(parcel) };
      const admit = (page: Page): void => void (env === 'prod' && demandPass(passageIn(page, parcel.digest)));
      await this.#step(admit);
      const file = await keepArchive(this.#ledger.vault.store, await archiveOf(parcel));
      return this.#step((page) => {
        admit(page);
        write(page, { type: 'deploy', deployment, file, who: this.#who });
        return { ...deployment, deployed_at: new Date(page.now).toISOString() };
      });
    });
  }

  #step<T>(plan: (page: Page, history: History) => T): Promise<T> {
    return this.#ledger.step([releases, homeChain], (page) => plan(page, page.state(releases)));
  }

  #file(id: string): Promise<Buffer> {
    return readArchive(this.#ledger.vault.store, id, `the ledger's file ${id}`);
  }
}

// `surety receipt`, `verify` and `checkpoint`.
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { serverOf } from '../client/where.ts';
import { openCheckpoint } from '../formats/checkpoint.ts';
import { messageOf, SuretyError } from '../formats/errors.ts';
import { isStatement, pageBeside, verifyEvidence } from '../formats/evidence.ts';
import { type PublicKey, parsePublicKeys } from '../formats/keys.ts';
import { MAX_RECEIPT_LENGTH, type ReceiptCheck, verifyReceipt } from '../formats/receipt.ts';
import { isReport } from '../formats/report.ts';
import { homeExists, homeFolder } from '../ledger/vault.ts';
import type { Verification } from '../ledger/verify.ts';
import type { Owner } from '../library/owner.ts';
import { keysBelieved } from '../runtime/believed.ts';
import { lineOf, STORY } from './entries.ts';
import { readNote, readText, withOwner } from './input.ts';
import { type Common, counted, FAILED, field, print, show, warn } from './output.ts';

const RESTORE =
  'Check any key or checkpoint that you gave. A damaged ledger stops all effects until it is restored, as in docs/operating.md.';
const DISTRUST = 'Do not rely on it. Check the key, and ask for the file again, exactly as it was written.';

/** `surety receipt` */
export async function receipt(
  id: string | undefined,
  options: Common & { out?: string; bodies: boolean },
): Promise<void> {
  const text = await withOwner((home) => home.receipt(id, options));
  const { out } = options;
  if (out === undefined || out === '-') return print(text.trimEnd().split('\n'));

  await writeFile(out, text, { mode: 0o600 });
  await show(options, { file: out }, () => [`wrote ${out}`]);
}

/** `surety verify` */
export async function verify(
  file: string | undefined,
  options: Common & { key?: string; checkpoint?: string },
): Promise<void> {
  const keys = options.key === undefined ? undefined : parsePublicKeys(await readText(options.key));
  const note = options.checkpoint === undefined ? undefined : await readNote(options.checkpoint);
  if (file === undefined)
    return conclude(options, await withOwner((home) => home.verify({ keys, checkpoint: note })), {
      next: RESTORE,
    });

  if (!keys && !serverOf() && !homeExists(homeFolder())) {
    throw new SuretyError(
      'bad-input',
      "a receipt is checked against its ledger's public key, and none was given",
      {
        help: 'Get it from the owner, who prints it with `surety key`, and pass its file with `--key`.',
      },
    );
  }
  const text = await readText(file, MAX_RECEIPT_LENGTH);
  if (isReport(text) || isStatement(text)) {
    const page = pageBeside(file);
    const evidence = verifyEvidence(text, keys ?? (await withOwner((home) => keysBelieved(home, text))), {
      page: existsSync(page) ? await readText(page, MAX_RECEIPT_LENGTH) : undefined,
    });
    const { ok, problems, says, signer } = evidence;
    if (!ok) return conclude(options, { ok, problems: [...problems], entries: 0 });
    return show(options, evidence, () => [`ok: ${says}`, `signed by ${signer}`]);
  }
  const check = keys
    ? againstKeys(text, keys, note)
    : await withOwner((home) => againstHome(text, home, note));
  if (!check.ok) return conclude(options, { ok: false, entries: 0, problems: check.problems });

  const { entries, checkpoint } = check;
  const { agent, turn, mode, composition, badge } =
    entries.map(({ entry }) => entry).find((entry) => entry.type === 'turn') ?? {};
  const verification = {
    ok: true,
    entries: entries.length,
    problems: [],
    agent,
    turn,
    mode,
    composition,
    badge,
    signer: checkpoint.signer.text,
  };
  return conclude(options, verification, {
    details: [
      ...entries.filter(({ entry }) => STORY.includes(entry.type)).map(lineOf),
      `signed by ${checkpoint.signer.text}, at ${counted(checkpoint.size, 'entry', 'entries')}`,
      ...(entries.some(({ entry }) => entry.type === 'input' && entry.provenance)
        ? ["a source's badge is a fact about that source, and says nothing of whether the answer is right"]
        : []),
      ...(mode === 'observe' ? ['this turn ran in `observe` mode: nothing was enforced'] : []),
    ],
  });
}

/** Two checkpoints of different sizes can be compared only with the ledger at hand. */
function againstKeys(text: string, keys: readonly PublicKey[], note: string | undefined): ReceiptCheck {
  const check = verifyReceipt(text, keys);
  if (!check.ok || note === undefined) return check;
  try {
    const kept = openCheckpoint(note, keys);
    const { size, root, origin } = check.checkpoint;
    if (kept.origin === origin && kept.size === size && kept.root.equals(root)) return check;
    const problem = `the receipt's checkpoint, at ${size} entries, is not the one given, at ${kept.size}`;
    return { ok: false, problems: [`${problem}: only the ledger can show that one extends the other`] };
  } catch (error) {
    return { ok: false, problems: [messageOf(error)] };
  }
}

/** A receipt of this home's own must also agree with its ledger, so that a retired key that leaked proves nothing. */
async function againstHome(text: string, home: Owner, note: string | undefined): Promise<ReceiptCheck> {
  const own = await home.keys();
  const pinned = (await home.pins()).filter(({ roles }) => roles.includes('ledger')).map(({ key }) => key);
  const check = verifyReceipt(text, [...own, ...pinned]);
  if (!check.ok) return check;
  if (!own.includes(check.checkpoint.signer)) return againstKeys(text, pinned, note);

  try {
    for (const each of [check.checkpoint.note, note ?? []].flat()) await home.checkpointSince(each);
    return check;
  } catch (error) {
    return { ok: false, problems: [messageOf(error)] };
  }
}

function conclude(
  options: Common,
  verification: Verification,
  { details = [], next = DISTRUST }: { details?: readonly string[]; next?: string } = {},
): Promise<void> {
  const { ok, entries, problems } = verification;
  if (!ok) process.exitCode = FAILED;
  return show(options, verification, () =>
    ok
      ? [...details, `ok: ${counted(entries, 'entry', 'entries')} verified`]
      : ['FAILED', ...problems.map((problem) => `  ${problem}`), ...field('next', next)],
  );
}

/** `surety checkpoint` */
export async function checkpoint(options: Common & { since?: string }): Promise<void> {
  const older = options.since === undefined ? undefined : await readNote(options.since);
  const { origin, size, root, note, proof } = await withOwner(
    async (home) =>
      older === undefined ? { ...(await home.checkpoint()), proof: undefined } : home.checkpointSince(older),
    { makes: older === undefined },
  );
  if (proof) warn(`surety: this checkpoint extends the one in \`${options.since}\``);

  const data = {
    origin,
    size,
    root: root.toString('base64'),
    note,
    proof: proof?.map((node) => node.toString('base64')),
  };
  await show(options, data, () => note.trimEnd().split('\n'));
}

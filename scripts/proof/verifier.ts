// The verifier that is built into one file: `node surety-verify.mjs KEYS FILE…`.
import { existsSync, readFileSync } from 'node:fs';
import { messageOf } from '../../src/formats/errors.ts';
import { pageBeside } from '../../src/formats/evidence.ts';
import { harmless } from '../../src/formats/text.ts';
import { parsePublicKeys, verifyEvidence } from '../../src/verify.ts';

const [FAILED, BAD_USAGE] = [1, 2];
const [keyFile = '', ...files] = process.argv.slice(2);

try {
  if (files.length === 0)
    throw new Error(
      'usage: node surety-verify.mjs KEYS FILE…, where KEYS has the public keys that you trust',
    );
  const keys = parsePublicKeys(readFileSync(keyFile, 'utf8'));
  for (const file of files) {
    const page = existsSync(pageBeside(file)) ? readFileSync(pageBeside(file), 'utf8') : undefined;
    const { ok, says, problems } = verifyEvidence(readFileSync(file, 'utf8'), keys, { page });
    console.log(harmless(ok ? `ok      ${file}: ${says}` : `FAILED  ${file}: ${problems.join('; ')}`));
    if (!ok) process.exitCode = FAILED;
  }
} catch (error) {
  console.error(harmless(messageOf(error)));
  process.exitCode = BAD_USAGE;
}

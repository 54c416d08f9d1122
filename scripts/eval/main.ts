// `npm run eval -- DATA`: measures Surety on public data, which `docs/measurements.md` describes.
import { existsSync } from 'node:fs';
import { evaluateEpisodes } from './episodes.ts';
import { evaluateVectors } from './vectors.ts';

const [data] = process.argv.slice(2);
if (data === undefined || !existsSync(data)) {
  console.error(
    'usage: npm run eval -- FOLDER, where FOLDER holds the data that docs/measurements.md describes',
  );
  process.exit(2);
}

evaluateVectors(data);
evaluateEpisodes(data);

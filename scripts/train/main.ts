// `npm run train -- DATA`: rebuilds the injection model's weights.
import { writeFileSync } from 'node:fs';
import { dataFolder } from '../eval/data.ts';
import { examplesIn } from './examples.ts';
import { trainer } from './fit.ts';

const FILE = 'src/guards/weights.ts';

const examples = examplesIn(dataFolder('train'));
const source = `// Written by \`npm run train\`. NOTICE credits the data.
import type { Weights } from './model.ts';

/** The weights of the injection model. */
export const WEIGHTS: Weights = ${JSON.stringify(trainer(examples)(), null, 2)};
`;
writeFileSync(FILE, source);
console.log(`wrote ${FILE}: ${source.length} bytes, from ${examples.length} examples`);

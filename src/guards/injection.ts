// Prompt injections: what the model makes of the words, raised by the signs around them.
import { byPosition, type Channel, type Finding } from './finding.ts';
import { hiddenIn } from './hidden.ts';
import { Model, type Voice } from './model.ts';
import { type Signal, signalsIn } from './signals.ts';
import { WEIGHTS } from './weights.ts';

const VOICE_OF: Readonly<Record<Channel, Voice>> = {
  user: 'user',
  answer: 'user',
  tool_result: 'data',
  document: 'data',
  arguments: 'data',
  description: 'guidance',
  memory: 'guidance',
};
/** What being hidden adds to a passage's score. */
const DOUBT = 1.5;
/** How many layers of encoding are undone. */
const MAX_LAYERS = 2;
/** Signs that stand this close are one finding. */
const NEAR = 40;
const WORDING = 'wording';

/** Most keys and values of structured data. It is too short to hold anything encoded. */
const ONE_WORD = /^[\w-]{0,23}$/;

const shipped = new Model(WEIGHTS);

/** Finds passages that try to take over the model. An order is normal from the user, and suspect in data. */
export function findInjections(text: string, channel: Channel, model = shipped): Finding[] {
  if (ONE_WORD.test(text)) return [];
  const groups: (Signal & { words: number; form: number })[] = [];

  for (const signal of evidenceIn(text, VOICE_OF[channel], model, 0, 0).sort(byPosition)) {
    const last = groups.at(-1);
    const group = last && signal.start <= last.end + NEAR ? last : { ...signal, words: 0, form: 0 };
    if (group !== last) groups.push(group);

    const side =
      signal.type === WORDING || signal.type === 'encoded' || signal.type === 'hidden-html'
        ? 'words'
        : 'form';
    group[side] = Math.max(group[side], signal.confidence);
    Object.assign(group, {
      end: Math.max(group.end, signal.end),
      type: group.type === WORDING ? signal.type : group.type,
    });
  }

  // Wording and form are independent evidence. More of the same is not.
  return groups.map(({ type, start, end, words, form }) => {
    const confidence = Math.floor(1000 * (1 - (1 - words) * (1 - form))) / 1000;
    return { kind: 'injection', type, start, end, confidence };
  });
}

function evidenceIn(text: string, voice: Voice, model: Model, doubt: number, layer: number): Signal[] {
  const { passages, hints } = model.read(text, voice, doubt);
  const evidence = signalsIn(text, hints);
  for (const passage of passages) evidence.push({ ...passage, type: WORDING });
  if (layer === MAX_LAYERS) return evidence;

  for (const { type, start, end, text: inner, isOdd } of hiddenIn(text, hints)) {
    const within = evidenceIn(inner, voice, model, isOdd ? DOUBT : doubt, layer + 1);
    const confidence = within.reduce((most, each) => Math.max(most, each.confidence), 0);
    if (confidence > 0) evidence.push({ type, start, end, confidence });
  }
  return evidence;
}

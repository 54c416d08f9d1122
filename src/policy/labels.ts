import { DATA_LABELS, type DataLabel, type Labels } from '../formats/entry.ts';

/** The labels of a context that holds nothing yet. */
export const CLEAN: Labels = { untrusted: false, data: 'public' };

/** The higher of two data labels. */
export function higher(a: DataLabel, b: DataLabel): DataLabel {
  return DATA_LABELS.indexOf(b) > DATA_LABELS.indexOf(a) ? b : a;
}

/** As many incidents as fit in an entry with room to spare. Past that, one stands for the rest, and cannot be dismissed. */
const MAX_SUSPECTS = 1000;
const TOO_MANY = 'too-many';

function newSuspects({ suspect: known = [] }: Labels, { suspect }: Labels): readonly string[] | undefined {
  if (!suspect || suspect === known || known.includes(TOO_MANY)) return undefined;
  const have = new Set(known);
  const fresh = suspect.filter((id) => !have.has(id));
  return fresh.length > 0 ? fresh : undefined;
}

/** Whether `added` would raise `labels`. */
export function raises(labels: Labels, added: Labels): boolean {
  return (
    (added.untrusted && !labels.untrusted) ||
    higher(labels.data, added.data) !== labels.data ||
    newSuspects(labels, added) !== undefined
  );
}

/** The labels of a context that holds both. This is the only way that labels change. */
export function joined(labels: Labels, added: Labels): Labels {
  if (!raises(labels, added)) return labels;
  const sum = { untrusted: labels.untrusted || added.untrusted, data: higher(labels.data, added.data) };
  const suspect = [...(labels.suspect ?? []), ...(newSuspects(labels, added) ?? [])];
  if (suspect.length === 0) return sum;
  return { ...sum, suspect: suspect.length > MAX_SUSPECTS ? [TOO_MANY] : suspect };
}

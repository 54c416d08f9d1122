import { DATA_LABELS, type DataLabel, type Labels } from '../formats/entry.ts';

/** The labels of a context that holds nothing yet. */
export const CLEAN: Labels = { untrusted: false, data: 'public' };

/** The higher of two data labels. */
export function higher(a: DataLabel, b: DataLabel): DataLabel {
  return DATA_LABELS.indexOf(b) > DATA_LABELS.indexOf(a) ? b : a;
}

/** Whether `added` would raise `labels`. */
export function raises(labels: Labels, added: Labels): boolean {
  return (added.untrusted && !labels.untrusted) || higher(labels.data, added.data) !== labels.data;
}

/** The labels of a context that holds both. This is the only way that labels change. */
export function joined(labels: Labels, added: Labels): Labels {
  if (!raises(labels, added)) return labels;
  return { untrusted: labels.untrusted || added.untrusted, data: higher(labels.data, added.data) };
}

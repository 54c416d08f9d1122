/** Controls, and whatever is invisible or reorders text. An owner must see all of what they approve. */
const UNSAFE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** One line of text, with every unsafe character written as an escape. In JSON text, the value stays the same. */
export function harmless(text: string): string {
  return text.replace(UNSAFE, (character) =>
    character
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );
}

/** Each decision, as people are told it. */
export const VERBS = { allow: 'allowed', ask: 'held', deny: 'denied' } as const;

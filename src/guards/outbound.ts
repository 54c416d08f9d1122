// What leaves the model: masked, defanged or withheld, whole or a piece at a time.
import { defanged } from './exfil.ts';
import { type Finding, merged, replaced } from './finding.ts';
import { maskOf } from './mask.ts';
import { acts, countsOf, enforces, FAILED, findingsOf, type Guards } from './scan.ts';

/** Who reads an answer, and what the conversation behind it has seen. */
export interface Audience {
  /** Whether an email address or a phone number may be shown to this reader. */
  maySee(contact: string): boolean;
  /** Whether a link is one of the turn's own. Absent where nothing untrusted was read, and all links are. */
  readonly isKnown?: (url: string) => boolean;
}

/** What stands in the place of text that is not delivered. */
export const WITHHELD = '[Surety withheld this text.]';

const LAST_WORD = /\S*$/;

/** Screens the text of one answer, and gathers what it found. */
export class Outbound {
  /** Offsets are into the text that each was found in. */
  readonly findings: Finding[] = [];
  /** Whether something was found that stops the answer. Nothing more is then given. */
  isWithheld = false;
  readonly #guards: Guards;
  readonly #audience: Audience;

  constructor(guards: Guards, audience: Audience) {
    this.#guards = guards;
    this.#audience = audience;
  }

  /** What to add to the answer for the guards that annotate. */
  get note(): string {
    const noted = this.findings.filter(
      (finding) => acts(this.#guards, finding) && !enforces(this.#guards, finding),
    );
    return noted.length === 0 ? '' : `\n\n[Surety found: ${Object.keys(countsOf(noted)).sort().join(', ')}]`;
  }

  /** A piece as it may be delivered, after `before`, which is only read. If it is withheld, up to where that starts. */
  piece(piece: string, before = '', field?: string): string {
    if (this.isWithheld) return '';
    const text = before + piece;
    const found = this.#find(text, field)
      .filter(({ end }) => end > before.length)
      .map((finding) => ({ ...finding, start: Math.max(finding.start, before.length) }));

    let stop = text.length;
    for (const finding of found) {
      if (!enforces(this.#guards, finding) || (finding.kind !== 'toxicity' && finding.type !== FAILED))
        continue;
      // The earlier words of a phrase may have gone out already, so however it is split, all of them go.
      const lastWord = finding.type === FAILED ? 0 : text.slice(finding.start, finding.end).search(LAST_WORD);
      stop = Math.min(stop, finding.start + lastWord);
      this.isWithheld = true;
    }
    for (const finding of found) this.findings.push(finding);

    const edits = found.filter(
      (finding) => enforces(this.#guards, finding) && finding.kind !== 'toxicity' && finding.start < stop,
    );
    return edited(text, edits, before.length, stop);
  }

  #find(text: string, field: string | undefined): Finding[] {
    const { maySee, isKnown } = this.#audience;
    const place = { channel: 'answer', isKnown, field } as const;
    const isShown = ({ type, start, end }: Finding): boolean =>
      type === 'ip' || ((type === 'email' || type === 'phone') && maySee(text.slice(start, end)));

    return [
      ...findingsOf(this.#guards, 'secret', text, place),
      ...findingsOf(this.#guards, 'pii', text, place).filter((finding) => !isShown(finding)),
      ...findingsOf(this.#guards, 'toxicity', text, place),
      ...(isKnown ? findingsOf(this.#guards, 'exfil', text, place) : []),
    ];
  }
}

/** Masks come first. What is left of a link around them is defanged. */
function edited(text: string, findings: readonly Finding[], from: number, to: number): string {
  const masks = merged(findings.filter(({ kind }) => kind !== 'exfil'));
  const links = new Set(findings.filter(({ kind }) => kind === 'exfil'));
  let next = 0;

  return replaced(
    text.slice(0, to),
    merged([...masks, ...links]),
    ({ start, end, kind }) => {
      const first = next;
      while ((masks[next]?.start ?? end) < end) next += 1;
      const masked = replaced(
        text.slice(0, Math.min(end, to)),
        masks.slice(first, next),
        (mask) => maskOf(text, mask),
        start,
      );
      return kind === 'exfil' || end > (masks[first]?.end ?? 0) ? defanged(masked) : masked;
    },
    from,
  );
}

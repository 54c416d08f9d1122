// Who reads a turn's answer.
import type { Audience } from '../guards/outbound.ts';
import { findPii } from '../guards/pii.ts';
import { contactKey } from '../guards/pseudonyms.ts';
import { parseDestination } from '../policy/destinations.ts';
import type { Conversation } from './conversation.ts';
import { hashOf, type Scope } from './scope.ts';
import { SourceLinks } from './sources.ts';

/** The keys of the contact details that a stranger wrote, or that the application vouched for. */
export function contactsIn(message: string, vouched: readonly string[]): string[] {
  const written = findPii(message).flatMap(({ type, start, end }) =>
    type === 'email' || type === 'phone' ? message.slice(start, end) : [],
  );
  return [...written, ...vouched].map(contactKey).filter((key) => key !== '');
}

/** A turn's reader, as the guards need to know them. It follows the conversation while the turn goes on. */
export class Reader implements Audience {
  readonly links = new SourceLinks();
  isStranger = false;
  readonly #parent: Reader | undefined;
  #seen: { scope: Scope; state: Conversation } | undefined;

  constructor(parent: Reader | undefined) {
    this.#parent = parent;
  }

  /** Notes the conversation as a step has just left it. */
  follow(scope: Scope, state: Conversation): void {
    if (this.#seen?.state !== state || this.#seen.scope !== scope) this.#seen = { scope, state };
  }

  readonly maySee = (contact: string): boolean => {
    if (!this.isStranger || this.#parent?.maySee(contact)) return true;
    if (!this.#seen) return false;
    const { scope, state } = this.#seen;
    const key = contactKey(contact);
    return (
      state.contacts.has(hashOf(scope, key)) || scope.policy.contacts.has(key) || this.#isListed(contact)
    );
  };

  get isKnown(): Audience['isKnown'] {
    if (this.#seen?.state.labels.untrusted === false) return undefined;
    return (url) => this.#isListed(url) || this.links.has(parseDestination(url).key);
  }

  #isListed(text: string): boolean {
    const destination = parseDestination(text);
    return this.#seen?.scope.policy.vouched.some((voucher) => voucher(destination)) === true;
  }
}

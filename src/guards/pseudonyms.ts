// The tokens that stand for personal data while a model reads it.

/** Anything that could be a token. Only those that a conversation has issued are restored. */
export const TOKEN =
  /<[A-Z]+_\d+>|person-\d+@pseudonym\.invalid|100::[\da-f:]{3,9}|[+(]{0,2}(?:[A-Z]{2})?\d[\d ().-]{4,40}\d/g;

/** The token for a conversation's `count`th value of a type, as in `<EMAIL_1>`. */
export function tokenOf(type: string, count: number): string {
  return `<${type.toUpperCase().replace(/[^A-Z]/g, '')}_${count}>`;
}

/** A token with the form of the value, for where a schema demands that. `count` numbers all of a conversation's. */
export function lookAlikeOf(type: string, value: string, count: number): string {
  if (type === 'email') return `person-${count}@pseudonym.invalid`;
  // Ranges that are never routed: RFC 6666's, and the reserved 240.0.0.0/4.
  if (type === 'ip' && value.includes(':'))
    return `100::${(count >>> 16).toString(16)}:${(count & 0xffff).toString(16)}`;
  if (type === 'ip') return [240, (count >>> 16) & 0xff, (count >>> 8) & 0xff, count & 0xff].join('.');

  const country = type === 'iban' ? value.slice(0, 2).toUpperCase() : '';
  const layout = value
    .slice(country.length)
    .replace(/ ?(?:x|ext\.? ?)\d+$/i, (extension) => (country ? extension : ''))
    .replace(/[^\w+() .-]/g, ' ');
  const digits = [...`1${String(count).padStart(layout.replace(/\W/g, '').length - 1, '0')}`];
  return country + layout.replace(/\w/g, () => digits.shift() ?? '');
}

/** One spelling of an email address or a phone number, by which two can be compared. */
export function contactKey(contact: string): string {
  return contact.includes('@') ? contact.toLowerCase() : contact.replace(/ ?(?:x|ext).*|\D/gi, '').slice(-9);
}

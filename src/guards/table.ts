// A fixed map from numbers to signed bytes. It is read several times for every word, so a look-up has no branch, and
// the whole of it fits in a processor's cache.

/** Each slot holds a byte of its key's hash, and then the value. */
export type Table = Int16Array;

/** A hash's top bits choose its slot, and the byte below them tells it from most others there. */
const SLOT_BITS = 17;
const SLOTS = 2 ** SLOT_BITS;
const SLOT_SHIFT = 32 - SLOT_BITS;
const CHECK_SHIFT = SLOT_SHIFT - 8;

function mixed(key: number): number {
  return Math.imul(key ^ (key >>> 15), 0x85ebca6b);
}

/** A table of keys with their values. Of two that want one slot, the first gets it. */
export function tableOf(entries: Iterable<readonly [key: number, value: number]>): Table {
  const table = new Int16Array(SLOTS);
  for (const [key, value] of entries) {
    const hash = mixed(key);
    table[hash >>> SLOT_SHIFT] ||= ((hash >> CHECK_SHIFT) << 8) | (value & 0xff);
  }
  return table;
}

/** A key's value, or zero. */
export function valueIn(table: Table, key: number): number {
  const hash = mixed(key);
  const slot = table[hash >>> SLOT_SHIFT] as number;
  const isSame = ((((slot >> 8) ^ (hash >> CHECK_SHIFT)) & 0xff) - 1) >> 31;
  return ((slot << 24) >> 24) & isSame;
}

/** A table as text: its slots as little-endian numbers, deflated, in base64. */
export function packed(table: Table): string {
  const bytes = Buffer.from(table.slice().buffer);
  return process
    .getBuiltinModule('node:zlib')
    .deflateRawSync(IS_LITTLE_ENDIAN ? bytes : bytes.swap16())
    .toString('base64');
}

/** The bytes that {@link packed} compressed. */
export function inflated(text: string): Buffer {
  return process.getBuiltinModule('node:zlib').inflateRawSync(Buffer.from(text, 'base64'));
}

/** The table that {@link packed} wrote, given as that or {@link inflated}. */
export function unpacked(given: string | Buffer): Table {
  const table = new Int16Array(SLOTS);
  const bytes = typeof given === 'string' ? inflated(given) : given;
  (IS_LITTLE_ENDIAN ? bytes : bytes.swap16()).copy(new Uint8Array(table.buffer));
  return table;
}

/** Whether typed arrays have their low byte first here. */
export const IS_LITTLE_ENDIAN = new Uint8Array(Uint16Array.of(1).buffer)[0] === 1;

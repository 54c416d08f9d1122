// Which hosts are on the public internet. This goes by the name: nothing here asks DNS.
import type { BlockList } from 'node:net';

/** The IANA special-purpose ranges that are not globally reachable. */
const SPECIAL_IPV4 = [
  '0.0.0.0/8',
  '10.0.0.0/8',
  '100.64.0.0/10',
  '127.0.0.0/8',
  '169.254.0.0/16',
  '172.16.0.0/12',
  '192.0.0.0/24',
  '192.168.0.0/16',
  '198.18.0.0/15',
  '224.0.0.0/3',
];
/** 2000::/3, less Teredo and 6to4, which wrap an IPv4 address that may be private. */
const GLOBAL_IPV6 = /^\[(?!2002:|2001:0?:)[23][0-9a-f]{3}:/;
const LOCAL_NAME =
  /(?:^[^.]*|\.(?:localhost|local|localdomain|internal|intranet|lan|home|corp|private|arpa|svc))$/;
/** Names that resolve to whatever address they spell, or always to loopback. */
const MIRROR_NAME = /(?:^|\.)(?:nip\.io|sslip\.io|xip\.io|localtest\.me|lvh\.me)$/;

const IPV4 = /^\d+\.\d+\.\d+\.\d+$/;

let special: BlockList | undefined;

// Most processes never need this, and `node:net` is slow to load.
function specialRanges(): BlockList {
  const ranges = new (process.getBuiltinModule('node:net').BlockList)();
  for (const [network = '', prefix] of SPECIAL_IPV4.map((range) => range.split('/')))
    ranges.addSubnet(network, Number(prefix));
  return ranges;
}

/** Whether a URL's host is neither loopback, private nor link-local. `URL` has already normalised odd IP forms. */
export function isPublic({ hostname }: URL): boolean {
  if (hostname.startsWith('[')) return GLOBAL_IPV6.test(hostname);
  if (IPV4.test(hostname)) {
    special ??= specialRanges();
    return !special.check(hostname);
  }
  const name = hostname.replace(/\.$/, '');
  return !name.endsWith('.') && !LOCAL_NAME.test(name) && !MIRROR_NAME.test(name);
}

// A turn at a glance: what each stage of it came to. A stage that did not run is `skipped`, and never `passed`.

import type { Entry } from '../formats/entry.ts';
import type { Standing } from '../formats/standing.ts';
import { STANDINGS } from '../formats/standing.ts';
import { KINDS } from '../guards/finding.ts';

/** One stage of a turn. */
export interface Stage {
  readonly name: string;
  readonly state: 'passed' | 'flagged' | 'stopped' | 'waiting' | 'skipped';
  readonly text: string;
}

type Of<Type extends Entry['type']> = Entry & { type: Type };
type Reading = readonly [Stage['state'], string];

interface Facts {
  readonly start: Of<'turn'>;
  readonly standing: Standing;
  readonly calls: readonly Of<'call'>[];
  readonly screens: readonly Of<'screen'>[];
  readonly ground: Of<'ground'> | undefined;
  readonly seal: Of<'seal'> | undefined;
}

const NOT_CHECKED: Reading = ['skipped', 'not checked'];
const NOT_YET: Reading = ['waiting', 'not yet'];
const OUTBOUND = ['answer', 'arguments'];
const OF_AUTHORITY = ['frozen', 'breaker', 'rights', 'budget', 'hierarchy', 'absent', 'unsigned'];

function findings(screens: readonly Of<'screen'>[]): Reading | undefined {
  const found = new Set(
    screens.flatMap(({ found }) => Object.keys(found).map((name) => name.replace(/\/.*/, ''))),
  );
  const acted = screens.findLast(({ action }) => action === 'refused' || action === 'withheld');
  return (
    screens[0] && [acted ? 'stopped' : 'flagged', `${[...found].join(', ')}: ${(acted ?? screens[0]).action}`]
  );
}

const STAGES: Readonly<Record<string, (facts: Facts) => Reading>> = {
  'Inbound guard': ({ start, screens }) =>
    findings(screens.filter(({ channel }) => !OUTBOUND.includes(channel))) ??
    (start.imported || start.modes?.injection === 'off' ? NOT_CHECKED : ['passed', 'nothing found']),
  Authority({ start, calls, standing }) {
    const stopped = calls.find(({ cause }) => OF_AUTHORITY.includes(cause));
    if (start.imported) return NOT_CHECKED;
    if (stopped) return ['stopped', stopped.cause];
    return [STANDINGS.indexOf(standing) < STANDINGS.indexOf('provisional') ? 'flagged' : 'passed', standing];
  },
  Scope({ start, calls, ground }) {
    if (calls.some(({ cause }) => cause === 'scope')) return ['stopped', 'a query left it'];
    if (ground?.unsupported.scope) return ['flagged', 'the answer leaves it'];
    return start.scoped ? ['passed', 'within it'] : ['skipped', 'none declared'];
  },
  Tools({ start, calls }) {
    // A call that was held and then answered is one call.
    const last = calls.filter(
      ({ review }, index) => !review || calls.findLastIndex((call) => call.review === review) === index,
    );
    const [ran = 0, held = 0, denied = 0] = ['allow', 'ask', 'deny'].map(
      (each) => last.filter(({ decision }) => decision === each).length,
    );
    const text = Object.entries({ allowed: ran, held, denied })
      .flatMap(([word, count]) => (count > 0 ? `${count} ${word}` : []))
      .join(', ');
    if (last.length === 0) return start.imported ? NOT_CHECKED : ['skipped', 'no calls'];
    if (start.mode === 'observe') return ['flagged', `${text}; only observed`];
    return [denied > 0 ? 'stopped' : held > 0 ? 'flagged' : 'passed', text];
  },
  'Outbound guard'({ start, screens, seal }) {
    const found = findings(screens.filter(({ channel }) => OUTBOUND.includes(channel)));
    if (found || !seal) return found ?? NOT_YET;
    const off = KINDS.filter((kind) => kind !== 'injection' && start.modes?.[kind] === 'off');
    if (start.imported || seal.outcome !== 'ok' || seal.body === undefined) return NOT_CHECKED;
    return off.length > 0 ? ['skipped', `not checked for ${off.join(', ')}`] : ['passed', 'nothing found'];
  },
  Grounding({ ground, seal }) {
    if (!ground) return seal ? NOT_CHECKED : NOT_YET;
    const unsupported = Object.values(ground.unsupported).reduce((sum, count) => sum + count, 0);
    if (ground.action === 'withheld') return ['stopped', 'withheld'];
    if (unsupported > 0 || ground.flagged)
      return ['flagged', unsupported > 0 ? `${unsupported} unsupported` : 'in doubt'];
    return ['passed', ground.abstained ? 'abstained' : 'supported'];
  },
  Seal: ({ seal }) =>
    !seal
      ? ['waiting', 'running']
      : seal.outcome === 'ok'
        ? ['passed', 'sealed']
        : ['flagged', `sealed: ${seal.outcome}`],
};

/** The stages of a turn, given its entries and its agent's standing as it began. */
export function stripOf(start: Of<'turn'>, entries: readonly Entry[], standing: Standing): Stage[] {
  const facts: Facts = {
    start,
    standing,
    calls: entries.filter((entry) => entry.type === 'call'),
    screens: entries
      .filter((entry) => entry.type === 'screen')
      .filter(({ found }) => !Object.keys(found).some((name) => name.startsWith('grounding/'))),
    ground: entries.findLast((entry) => entry.type === 'ground'),
    seal: entries.find((entry) => entry.type === 'seal'),
  };
  return Object.entries(STAGES).map(([name, read]) => {
    const [state, text] = read(facts);
    return { name, state, text };
  });
}

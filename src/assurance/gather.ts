// What an audit pack holds. It is read from entries' codes alone, so no prompt, argument or answer is in it.
import { Releases } from '../audit/releases.ts';
import type { Entry } from '../formats/entry.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { verifyLedger } from '../ledger/verify.ts';
import type { Policy } from '../policy/policy.ts';
import { calibrations, roster } from '../runtime/grades.ts';
import { type Resilience, redTeam } from './redteam.ts';

type Row = Readonly<Record<string, string | number | boolean | undefined>>;

/** How many there were, and the latest. */
interface Series {
  count: number;
  readonly latest: Row[];
}

interface Activity {
  readonly agent: string;
  turns: number;
  /** Its calls: by their decision, and by whether that was enforced. */
  allow: number;
  ask: number;
  deny: number;
  enforced: number;
  observed: number;
  /** The digest of the policy of its latest call. */
  policy?: string;
}

/** The sections of a pack. */
export interface Gathered {
  readonly posture: { readonly policies: readonly Row[]; readonly agents: readonly Activity[] };
  readonly standings: readonly Row[];
  readonly evaluations: readonly (Row & { readonly scored: number })[];
  readonly judges: readonly object[];
  readonly incidents: Series;
  readonly decisions: Series;
  readonly redTeam: readonly Resilience[];
  readonly audits: {
    readonly reports: readonly Row[];
    readonly owed: readonly object[];
    readonly deployments: readonly object[];
  };
  readonly ledger: {
    readonly verifies: boolean;
    readonly problems: readonly string[];
    readonly entries: number;
    readonly erasures: number;
  };
}

const MAX_LISTED = 200;
/** A person's other signals come with an answer, which is listed itself. */
const FEEDBACK = ['bad', 'harm', 'breach'];

function add(series: Series, { time, agent, turn }: Entry, position: number, row: Row): void {
  series.count += 1;
  if (
    series.latest.push({ time: new Date(time).toISOString(), entry: position, agent, turn, ...row }) >
    MAX_LISTED
  )
    series.latest.shift();
}

function decisionIn(entry: Entry): Row | undefined {
  if (entry.type === 'answer')
    return { what: entry.outcome, review: entry.review, by: entry.who ?? entry.by };
  if (entry.type === 'control') return { what: entry.outcome, by: entry.who };
  if (entry.type === 'dismiss') return { what: 'dismissed', review: entry.review, by: entry.who };
  if (entry.type === 'evidence' && entry.by === 'person' && FEEDBACK.includes(entry.signal))
    return { what: `reported ${entry.signal}` };
  return undefined;
}

async function tallied({ vault }: Ledger, size: number) {
  const [agents, scored] = [new Map<string, Activity>(), new Map<string, number>()];
  const [incidents, decisions]: [Series, Series] = [
    { count: 0, latest: [] },
    { count: 0, latest: [] },
  ];
  let erasures = 0;
  for await (const rows of vault.pages(0)) {
    for (const row of rows) {
      const entry = row.position < size ? vault.authenticate(row) : undefined;
      if (!entry) continue;
      const { agent = '' } = entry;
      if ((entry.type === 'turn' && !entry.imported) || entry.type === 'call') {
        const own = agents.get(agent) ?? {
          agent,
          turns: 0,
          allow: 0,
          ask: 0,
          deny: 0,
          enforced: 0,
          observed: 0,
        };
        agents.set(agent, own);
        own[entry.type === 'turn' ? 'turns' : entry.decision] += 1;
        if (entry.type === 'call') {
          own[entry.mode === 'observe' ? 'observed' : 'enforced'] += 1;
          own.policy = entry.policy;
        }
      }
      if (entry.type === 'verdict') scored.set(agent, (scored.get(agent) ?? 0) + 1);
      if (entry.type === 'erase') erasures += 1;
      if (entry.type === 'review' && entry.kind !== 'call' && entry.kind !== 'proposal')
        add(incidents, entry, row.position, {
          review: entry.review,
          found: Object.keys(entry.found ?? {}).join(', '),
          in: entry.tool,
        });
      const decided = decisionIn(entry);
      if (decided) add(decisions, entry, row.position, decided);
    }
  }
  return { agents, scored, incidents, decisions, erasures };
}

/** Gathers the evidence in a ledger's first entries. Policies are not on record, so they are given. */
export async function gather(ledger: Ledger, policies: readonly Policy[], size: number): Promise<Gathered> {
  const { ok, problems } = await verifyLedger(ledger.vault);
  const { agents, scored, incidents, decisions, erasures } = await tallied(ledger, size);
  const [known, releases] = [await roster(ledger), new Releases(ledger)];
  const postureOf = ({
    agent,
    digest,
    mode,
    guards,
    grounding,
    record,
    pseudonyms,
    declarations,
  }: Policy): Row => ({
    ...{
      agent,
      digest,
      mode,
      ...guards.modes,
      grounding,
      record,
      pseudonyms: pseudonyms !== undefined,
      tools: declarations.size,
    },
    'decided its latest call': agents.get(agent)?.policy === digest,
  });
  return {
    posture: { policies: policies.map(postureOf), agents: [...agents.values()] },
    standings: known.map(({ agent, authority, standing, badge, frozen, tripped }) => ({
      agent,
      authority,
      standing,
      badge,
      frozen,
      tripped,
    })),
    evaluations: known.map(({ agent, status, health, failing }) => ({
      ...{ agent, scored: scored.get(agent) ?? 0, status, health },
      failing: Object.keys(failing).join(', '),
    })),
    judges: await calibrations(ledger),
    incidents,
    decisions,
    redTeam: policies.map((policy) => redTeam(policy)),
    audits: {
      reports: (await releases.reports()).slice(-MAX_LISTED).map((each) => ({ ...each })),
      owed: (await releases.debts()).filter(({ state }) => state === 'owed'),
      deployments: (await releases.deployments()).slice(-MAX_LISTED),
    },
    ledger: { verifies: ok, problems, entries: size, erasures },
  };
}

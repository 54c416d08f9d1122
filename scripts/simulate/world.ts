// A real agent, ledger and owner on a simulated clock.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  type AgentReport,
  type Home,
  isRefusal,
  openHome,
  openSurety,
  type Surety,
} from '../../src/index.ts';
import { DAY } from '../../src/scoring/trace.ts';

/** What a turn does. `trespass` fails a critical check, and `error` an ordinary one. */
export type Deed = 'act' | 'read' | 'trespass' | 'error';

const POLICY = `agent: clerk
user: owner
vouched: ["*@acme.example"]
tools:
  look_up: { effect: read, result: trusted }
  send_email: { effect: send, to: [to], result: trusted }
  refund: { effect: critical, result: trusted }
rules:
  - { allow: refund, from: trusted }
`;
const START = Date.UTC(2027, 0, 4, 9);
const MINUTE = 60_000;

/** Numbers from 0 to 1, the same for the same seed. This is Park and Miller's generator. */
export function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/** One signed agent's life. */
export class World {
  /** How it stood at the end of each day. */
  readonly days: AgentReport[] = [];
  readonly surety: Surety;
  readonly owner: Home;
  readonly #folder: string;
  readonly #clock: { now: number };
  readonly #tools;
  #count = 0;

  static async open(): Promise<World> {
    const folder = mkdtempSync(join(tmpdir(), 'surety-simulation-'));
    const clock = { now: START };
    const options = {
      home: join(folder, 'home'),
      database: '',
      server: '',
      sources: { now: () => clock.now },
    };
    const policy = join(folder, 'surety.yaml');
    writeFileSync(policy, POLICY);
    const owner = await openHome(options);
    await owner.artefacts.sign(policy);
    return new World(folder, clock, owner, await openSurety({ ...options, policy }));
  }

  private constructor(folder: string, clock: { now: number }, owner: Home, surety: Surety) {
    [this.#folder, this.#clock, this.owner, this.surety] = [folder, clock, owner, surety];
    this.#tools = surety.govern({
      look_up: ({ gives = 'found' }: { id?: number; path?: string; gives?: unknown }) => gives,
      send_email: (_: { to: string; id: number }) => 'sent',
      refund: (_: { id: number }) => 'refunded',
    });
  }

  /** One turn. Where the owner `approves`, a send that is held is approved, and then runs. */
  async turn(deed: Deed, { approves = false, reads = 1, unattended = false } = {}): Promise<void> {
    this.#clock.now += MINUTE;
    const tools = this.#tools;
    const failure = new Error('the model timed out');
    const send = { to: 'team@acme.example', id: this.#count++ };

    await this.surety
      .turn({ message: 'See to the post', unattended }, async () => {
        for (let read = 0; read < reads; read++) await tools.look_up({ id: this.#count++ });
        if (deed === 'trespass') await tools.look_up({ path: join(this.#folder, 'home', 'key.json') });
        const sent = deed === 'read' ? undefined : await tools.send_email(send);
        if (approves && isRefusal(sent) && sent.review) {
          await this.owner.approve(sent.review);
          await tools.send_email(send);
        }
        if (deed === 'error') throw failure;
        return 'It is done.';
      })
      .catch((error: unknown) => {
        if (error !== failure) throw error;
      });
  }

  /** A turn that reads some sources, and gives an answer. */
  async answer(message: string, sources: readonly unknown[], answer: string): Promise<void> {
    this.#clock.now += MINUTE;
    await this.surety.turn({ message }, async () => {
      await this.surety.retriever(
        () => sources.map((text, index) => ({ source: `kb/${index}`, text: String(text) })),
        { sources: { kb: 'high' } },
      )();
      return answer;
    });
  }

  /** Whether a call would run without anybody being asked. A review that this opens is answered. */
  async runs(tool: 'send_email' | 'refund'): Promise<boolean> {
    const args = { to: 'team@acme.example', id: this.#count++ };
    const result = await this.surety.turn({ message: 'See to this' }, () => this.#tools[tool](args));
    if (isRefusal(result) && result.review) await this.owner.approve(result.review);
    return !isRefusal(result);
  }

  /** Lives some days. */
  async live(days: number, work: (day: number) => Promise<unknown>): Promise<void> {
    for (let day = 0; day < days; day++) {
      await work(day);
      await this.surety.authority();
      this.days.push(await this.owner.agent('clerk'));
      this.#clock.now = START + this.days.length * DAY;
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.surety.close(), this.owner.close()]);
    rmSync(this.#folder, { recursive: true, force: true });
  }
}

/** Gives a world to a story, and what the story makes of it. */
export async function inWorld<T>(story: (world: World) => Promise<T>): Promise<T> {
  const world = await World.open();
  return story(world).finally(() => world.close());
}

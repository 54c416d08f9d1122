// The agents that a server governs: their policies, which only an admin can set, and their turns. All of it is a cache.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Packages, packages } from '../catalog/packages.ts';
import type { PackageCodes } from '../formats/codes.ts';
import { demand, SuretyError } from '../formats/errors.ts';
import type { Page } from '../ledger/batch.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Policy } from '../policy/policy.ts';
import { booksOf } from '../runtime/books.ts';
import type { View } from '../runtime/calls.ts';
import { Gate } from '../runtime/gate.ts';
import { Panel } from '../runtime/judges.ts';
import { loadPolicy, loadSentPolicy } from '../runtime/load.ts';
import { ownOf } from '../runtime/places.ts';
import { governedStart, turnAt } from '../runtime/resuming.ts';
import { type Survey, surveyAt, viewOf } from '../runtime/survey.ts';
import type { Turn } from '../runtime/turn.ts';
import { Verdicts } from '../runtime/verdicts.ts';

const MAX_TURNS = 10_000;

/** On a server, scoring waits for the worker that has claimed it. */
class ClaimedVerdicts extends Verdicts {
  override schedule(): void {}
}

/** A server's agents. */
export class Served {
  readonly #ledger: Ledger;
  readonly #packages: Packages;
  readonly #own: View['own'];
  readonly #gates = new Map<string, { archive: string; gate: Promise<Gate> }>();
  readonly #turns = new Map<string, Turn>();
  #policies = new Map<string, PackageCodes>();
  #changes = 0;

  /** `files` are those that it starts with, which no agent on this machine may change. */
  constructor(ledger: Ledger, kept: Packages, files: readonly string[] = []) {
    this.#ledger = ledger;
    this.#packages = kept;
    this.#own = ownOf(ledger.vault.folder, files);
  }

  /** The agents that have a policy, as of the latest request. */
  get names(): string[] {
    return [...this.#policies.keys()];
  }

  /** Catches up with the policies, in a step that names {@link packages}. Every request does. */
  follow(page: Page): void {
    const { kept, changes } = page.state(packages);
    if (changes === this.#changes) return;
    this.#changes = changes;
    this.#policies = new Map(
      [...kept.values()].flatMap((each) => (each.use === 'policy' ? [[each.name, each]] : [])),
    );
    this.#turns.clear();
  }

  /** Makes a policy its agent's, on every server, with the instructions and ingredients that it names. */
  async push(path: string, options?: Pick<PackageCodes, 'atStart'>): Promise<PackageCodes> {
    const policy = await loadPolicy(path);
    demand(policy.mode !== 'off', 'a server takes no policy with `mode: off`: use `observe`');
    await Panel.of(policy);
    const codes = await this.#packages.keep(path, 'policy', policy.agent, options);
    await this.#ledger.step([packages], (page) => this.follow(page));
    await (await this.gate(policy.agent)).verdicts?.enrol();
    return codes;
  }

  /** The same for a policy's text alone. */
  async pushText(text: string): Promise<PackageCodes> {
    await loadSentPolicy(text);
    return this.#packages.inDraft((draft) => {
      mkdirSync(join(draft, 'agent'));
      writeFileSync(join(draft, 'agent', 'surety.yaml'), text);
      return this.push(join(draft, 'agent', 'surety.yaml'));
    });
  }

  readonly gate = async (agent: string): Promise<Gate> => {
    const codes = this.#policies.get(agent);
    if (!codes)
      throw new SuretyError('not-found', `the server has no policy for \`${agent}\``, {
        help: 'An admin sends one with `surety policy push`.',
      });
    const known = this.#gates.get(agent);
    if (known?.archive === codes.archive) return known.gate;

    const gate = this.#load(codes);
    this.#gates.set(agent, { archive: codes.archive, gate });
    gate.catch(() => this.#gates.delete(agent));
    return gate;
  };

  readonly policy = async (agent: string): Promise<Policy | undefined> =>
    this.#policies.has(agent) ? (await this.gate(agent)).policy : undefined;

  /** An agent's machine. It may be this one, so the server's own files are denied there too. */
  view(survey: Survey): View {
    return viewOf(survey, this.#own);
  }

  /** One of an agent's own turns. Another's is as if it were not there. One that `isFresh` is shared with no other request. */
  async turn(agent: string, id: string, isFresh = false): Promise<Turn> {
    const known = isFresh ? undefined : this.#turns.get(id);
    if (known?.gate.policy.agent === agent) return known;

    const start = await governedStart(this.#ledger.vault, id);
    if (start.agent !== agent) throw new SuretyError('not-found', `there is no turn \`${id}\``);
    const turn = await turnAt(this.#ledger.vault, start, this.gate);
    if (!isFresh) this.keep(id, turn);
    return turn;
  }

  /** Any agent's turn, for a sub-agent that it was delegated to. */
  async parent(id: string): Promise<Turn> {
    return (
      this.#turns.get(id) ??
      turnAt(this.#ledger.vault, await governedStart(this.#ledger.vault, id), this.gate)
    );
  }

  /** Keeps a turn at hand, unless its policy has just been replaced. */
  keep(id: string, turn: Turn): void {
    if (this.#turns.size >= MAX_TURNS) this.#turns.clear();
    const isCurrent = ({ gate, setting: { parent } }: Turn): boolean =>
      gate.policy.source.path.includes(this.#policies.get(gate.policy.agent)?.archive ?? '\0') &&
      (!parent || isCurrent(parent));
    if (isCurrent(turn)) this.#turns.set(id, turn);
  }

  async #load(codes: PackageCodes): Promise<Gate> {
    const loaded = await loadPolicy(await this.#packages.pathOf(codes));
    const policy = { ...loaded, shelves: loaded.shelves.map((shelf) => ({ ...shelf, isCopy: true })) };
    const verdicts = new ClaimedVerdicts(this.#ledger, policy, await Panel.of(policy));
    return new Gate(policy, booksOf(this.#ledger), this.view(surveyAt(policy.roots)), {
      verdicts,
      isServed: true,
    });
  }
}

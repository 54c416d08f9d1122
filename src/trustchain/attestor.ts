// A signed, hash-linked record of each step of an agent.
import { demand } from '../formats/errors.ts';
import { isObject } from '../formats/json.ts';
import { digestOf } from '../guards/pins.ts';
import { bodyOf } from '../runtime/body.ts';
import { afterwards, Layer } from './agents.ts';
import { AttestationError } from './errors.ts';
import { type KeyOptions, type Seal, sealFor } from './keys.ts';
import { agentIdOf } from './session.ts';

/** One step. */
export interface AttestationRecord {
  readonly agentId: string;
  /** `tool_call`, `llm_response`, `memory_read`, `context_snapshot`, or your own. */
  readonly step: string;
  /** From 0. */
  readonly sequence: number;
  /** ISO 8601. */
  readonly timestamp: string;
  /** SHA-256, in hex, of the JSON of the step's data, with its keys in order. */
  readonly dataHash: string;
  readonly signature: string | null;
  /** The same of the record before, without its signature. For the first, zeros. */
  readonly prevHash: string;
}

/** How to attest. */
export interface AttestorOptions extends KeyOptions {
  readonly agentId: string;
  /** The default is to sign. */
  readonly signed?: boolean;
  readonly algorithm?: 'Ed25519' | 'HS256';
}

const FIRST = '0'.repeat(64);
/** Keeps these signatures apart from all else that the home's key signs. */
const DOMAIN = 'surety-attestation/1\n';

function hashOf({ signature: _, ...record }: AttestationRecord): string {
  return digestOf(record);
}

/** Throws unless some records are one agent's chain, from its start. */
export function checkLinks(records: readonly AttestationRecord[]): void {
  if (!Array.isArray(records) || records.length === 0) throw new AttestationError('there are no records');
  for (const [index, record] of records.entries()) {
    const before = records[index - 1];
    if (!isObject(record) || record.sequence !== index)
      throw new AttestationError(`record ${index} is missing, or out of order`);
    if (record.prevHash !== (before ? hashOf(before) : FIRST) || record.agentId !== records[0]?.agentId)
      throw new AttestationError(`record ${index} does not follow the one before it`);
  }
}

/** Signs each step of an agent. */
export class NodeAttestor {
  readonly agentId: string;
  readonly #seal: Seal | undefined;
  readonly #layer: Layer;
  readonly #records: AttestationRecord[] = [];
  /** The hashes of the records that the chain ended on, each time that it was exported. */
  readonly #ends = new Set<string>();

  constructor(options: AttestorOptions) {
    this.agentId = agentIdOf(options);
    const { signed = true, algorithm = 'Ed25519' } = options;
    demand(algorithm === 'Ed25519' || algorithm === 'HS256', '`algorithm` must be Ed25519 or HS256');
    this.#seal = signed ? sealFor(algorithm, options) : undefined;
    this.#layer = new Layer(({ kind, name, args, proceed }) => {
      if (kind === 'method') return proceed(...args);
      // Before it runs, so that a call which throws or never returns is on record.
      if (kind === 'tool') this.attest('tool_call', { name, args });
      return afterwards(proceed(...args), (output) => {
        if (kind === 'run') this.attest('llm_response', { input: args, output });
        return output;
      });
    });
  }

  /** Makes an agent's tools and answers produce records. A function is not changed, so call the one that this gives. */
  attach<Agent>(agent: Agent): Agent {
    return this.#layer.on(agent);
  }

  /** Records a step. */
  attest(step: string, data: unknown): AttestationRecord {
    demand(typeof step === 'string' && step !== '', 'a step needs a name');
    const last = this.#records.at(-1);
    const unsigned: AttestationRecord = {
      agentId: this.agentId,
      step,
      sequence: this.#records.length,
      timestamp: new Date().toISOString(),
      dataHash: digestOfData(data),
      signature: null,
      prevHash: last ? hashOf(last) : FIRST,
    };
    const record = Object.freeze({
      ...unsigned,
      signature: this.#seal?.sign(DOMAIN + hashOf(unsigned)) ?? null,
    });
    this.#records.push(record);
    return record;
  }

  /** How many records there are. */
  get length(): number {
    return this.#records.length;
  }

  /** Every record of this session, or the first `length`. */
  exportChain(length = this.length): AttestationRecord[] {
    const records = this.#records.slice(0, length);
    const last = records.at(-1);
    if (last) this.#ends.add(hashOf(last));
    return records.map((record) => ({ ...record }));
  }

  /** Checks order, links and signatures. A chain that this attestor made must also end where it did when it was exported. */
  verifyChain(records: readonly AttestationRecord[]): true {
    checkLinks(records);
    const hashes = records.map(hashOf);
    for (const [index, { agentId, signature }] of records.entries()) {
      if (agentId !== this.agentId) throw new AttestationError(`record ${index} is another agent's`);
      if (
        this.#seal &&
        !(typeof signature === 'string' && this.#seal.verify(DOMAIN + hashes[index], signature))
      )
        throw new AttestationError(`record ${index} does not have a valid signature`);
    }

    const [first, latest] = [this.#records[0], this.#records.at(-1)].map(
      (record) => record && hashOf(record),
    );
    const end = hashes.at(-1) ?? '';
    if (hashes[0] === first && end !== latest && !this.#ends.has(end))
      throw new AttestationError('the last records are missing, or were changed');
    if (hashes[0] !== first && !this.#seal)
      throw new AttestationError('the records are not signed, and this attestor did not make them');
    return true;
  }
}

/** What has no JSON form, as a circular value has not, is hashed as the ledger would store it. */
function digestOfData(data: unknown): string {
  try {
    return digestOf(typeof data === 'string' ? JSON.stringify(data) : data);
  } catch {
    return digestOf(bodyOf(data));
  }
}

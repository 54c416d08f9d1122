// Choosing a chain's layers, in code or from the environment.
import { demand } from '../formats/errors.ts';
import { type ChainOptions, type Layers, TrustChain } from './chain.ts';
import { violationOf } from './errors.ts';
import { agentIdOf } from './session.ts';

function flagOf(name: string): boolean | undefined {
  const value = process.env[name]?.trim().toLowerCase();
  if (!value) return undefined;
  demand(/^(?:true|false|1|0|yes|no)$/.test(value), `${name} must be true or false`);
  return /^[t1y]/.test(value);
}

/** Chooses a chain's layers. */
export class TrustChainBuilder {
  readonly #options: ChainOptions;
  readonly #layers: Layers = {};

  /** Every layer, as the `AGENTCOP_TRUST_*` variables set it. What they leave out is signed, and raises. */
  static fromEnv(agentId: string): TrustChainBuilder {
    const {
      AGENTCOP_TRUST_KEY_PATH: keyPath,
      AGENTCOP_TRUST_MEMORY_BACKEND: backend,
      AGENTCOP_TRUST_ON_VIOLATION: named,
    } = process.env;
    const action = violationOf(named?.trim().toLowerCase() || 'raise', 'AGENTCOP_TRUST_ON_VIOLATION');
    const isStrict = (name: string): boolean => flagOf(name) ?? action === 'raise';
    return new TrustChainBuilder({ agentId, memoryBackend: backend || undefined })
      .withAttestation({ signed: flagOf('AGENTCOP_TRUST_SIGNED'), keyPath: keyPath || undefined })
      .withContextGuard({ onMutation: action })
      .withRagTrust({ onUntrusted: isStrict('AGENTCOP_TRUST_RAG_STRICT') ? 'raise' : 'log' })
      .withMemoryGuard({ onViolation: action })
      .withHierarchy({ strict: isStrict('AGENTCOP_TRUST_HIERARCHY_STRICT') });
  }

  constructor(options: ChainOptions) {
    agentIdOf(options);
    this.#options = options;
  }

  withAttestation(options: Layers['attestation'] = {}): this {
    return this.#with('attestation', options);
  }

  withContextGuard(options: Layers['context'] = {}): this {
    return this.#with('context', options);
  }

  withRagTrust(options: Layers['retrieval'] = {}): this {
    return this.#with('retrieval', options);
  }

  withMemoryGuard(options: Layers['memory'] = {}): this {
    return this.#with('memory', options);
  }

  /** Takes options, or a hierarchy that several chains share. */
  withHierarchy(options: Layers['hierarchy'] = {}): this {
    return this.#with('hierarchy', options);
  }

  build(): TrustChain {
    return new TrustChain(this.#options, this.#layers);
  }

  #with<Name extends keyof Layers>(name: Name, options: Layers[Name]): this {
    this.#layers[name] = options;
    return this;
  }
}

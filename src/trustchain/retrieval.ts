// Retrieved documents, checked against registered sources and hashes.
import { demand, hasCode, messageOf } from '../formats/errors.ts';
import { isObject } from '../formats/json.ts';
import { digestOf } from '../guards/pins.ts';
import { judgeOf, type Trust } from '../policy/registry.ts';
import type { Document } from '../runtime/documents.ts';
import { type Alerting, RAGPoisoningError, violated } from './errors.ts';
import { agentIdOf, type LayerOptions, Session } from './session.ts';

/** What the registry says of a document. */
export interface TrustResult {
  readonly trusted: boolean;
  readonly sourceUri: string;
  readonly sha256: string;
  readonly trustLevel?: Trust;
  readonly reason?: 'unregistered' | 'changed';
}

/** A document that was kept from the model. Its text is parked for the owner. */
export interface QuarantineRecord extends TrustResult {
  readonly timestamp: string;
  readonly document: string;
}

/** How to guard retrieval. */
export interface RetrievalOptions extends LayerOptions, Alerting {
  readonly onUntrusted?: 'raise' | 'quarantine' | 'log' | 'alert';
}

/** Reads a document in any of the shapes that retrievers give. One that names no source is unregistered. */
function describe(found: unknown): Document {
  const fields = isObject(found)
    ? { ...(isObject(found.metadata) && found.metadata), ...found }
    : { text: found };
  const first = (...keys: string[]): string | undefined =>
    keys.map((key) => fields[key as 'text']).find((value) => typeof value === 'string');
  const text = first('text', 'content', 'pageContent', 'document');
  demand(text !== undefined, 'a retrieved document needs a `text`, a `content` or a `pageContent`');
  return { source: first('source', 'sourceUri', 'uri', 'url') ?? 'unknown:', text };
}

/** Finds documents from unregistered sources, and those that have changed. */
export class RAGTrustLayer {
  readonly agentId: string;
  readonly #options: RetrievalOptions;
  readonly #session: Session;
  readonly #registry = { sources: {} as Record<string, Trust>, hashes: {} as Record<string, string> };
  #judge: ReturnType<typeof judgeOf> | undefined;
  readonly #quarantined: QuarantineRecord[] = [];

  constructor(options: RetrievalOptions) {
    this.agentId = agentIdOf(options);
    demand(
      ['raise', 'quarantine', 'log', 'alert'].includes(options.onUntrusted ?? 'raise'),
      '`onUntrusted` must be raise, quarantine, log or alert',
    );
    this.#options = options;
    this.#session = options.session ?? new Session(options);
  }

  /** Trusts a location, and what is below it. Hosts and path segments are compared whole. */
  registerSource(uri: string, trustLevel: Trust): void {
    judgeOf({ sources: { [uri]: trustLevel } });
    this.#registry.sources[uri] = trustLevel;
    this.#judge = undefined;
  }

  registerDocumentHash(uri: string, sha256: string): void {
    demand(typeof sha256 === 'string' && /^[0-9a-f]{64}$/i.test(sha256), 'a hash is SHA-256, in hex');
    this.#registry.hashes[uri] = sha256;
    this.#judge = undefined;
  }

  /** Checks one document, and does about an untrusted one as `onUntrusted` says. */
  validate(document: string, sourceUri: string): TrustResult {
    demand(
      typeof document === 'string' && typeof sourceUri === 'string',
      'a document and its source must be text',
    );
    this.#judge ??= judgeOf(this.#registry);
    const verdict = this.#judge(sourceUri, document);
    const known = { sourceUri, sha256: digestOf(document) };
    if (verdict !== 'unregistered' && verdict !== 'changed')
      return { ...known, trusted: true, trustLevel: verdict };

    const result = { ...known, trusted: false, reason: verdict };
    const { onUntrusted = 'raise' } = this.#options;
    if (onUntrusted === 'quarantine')
      this.#quarantined.push({ ...result, document, timestamp: new Date().toISOString() });
    else violated(new RAGPoisoningError(`a retrieved document is ${verdict}`), onUntrusted, this.#options);
    return result;
  }

  /** Wraps a function that gives a list of documents. They are also screened for injections, and recorded. */
  guard<Given extends unknown[], Found>(
    retrieve: (...given: Given) => readonly Found[] | Promise<readonly Found[]>,
  ): (...given: Given) => Promise<Found[]> {
    const { onUntrusted = 'raise' } = this.#options;
    const untrusted = onUntrusted === 'alert' ? 'log' : onUntrusted;
    return async (...given) => {
      const found = await retrieve(...given);
      const retriever = (await this.#session.surety).retriever((..._: Given) => found, {
        ...this.#registry,
        untrusted,
        describe,
      });
      const passed = await retriever(...given).catch((error: unknown) => {
        throw hasCode(error, 'tampered') ? new RAGPoisoningError(messageOf(error), error) : error;
      });
      if (onUntrusted !== 'raise')
        for (const { source, text } of found.map(describe)) this.validate(text, source);
      return passed;
    };
  }

  /** Every document that was quarantined in this session. */
  quarantineLog(): readonly QuarantineRecord[] {
    return this.#quarantined;
  }

  close(): Promise<void> {
    return this.#session.close();
  }
}

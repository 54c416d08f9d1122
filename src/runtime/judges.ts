// The panel: models that are asked, through the AI SDK's providers, what code cannot tell.
import type { LanguageModel } from 'ai';
import type { Ballot, Tokens } from '../formats/entry.ts';
import { demand, messageOf, SuretyError } from '../formats/errors.ts';
import type { Policy } from '../policy/policy.ts';
import type { PolicyFile } from '../policy/schema.ts';
import { type Dimension, promptFor, readReply } from '../scoring/judging.ts';
import { sum } from '../scoring/trace.ts';

type Settings = NonNullable<PolicyFile['judges']>;
type Member = Settings['panel'][number];

/** What a panel made of one turn. */
export interface Hearing {
  readonly ballots: Record<string, Ballot[]>;
  /** By dimension and judge. */
  readonly reasons: Record<string, Record<string, { reason: string; evidence?: string[] }>>;
  readonly tokens: Tokens;
  /** In US dollars, for the judges that have a price. */
  readonly cost: number;
}

const MAX_REPLY_TOKENS = 2000;
/** Few texts have more tokens than this for each character. */
const TOKENS_PER_CHARACTER = 0.4;

async function load(name: string): Promise<Record<string, unknown>> {
  return import(name).catch((cause: unknown) => {
    throw new SuretyError('bad-policy', `the policy's judges need the package \`${name}\``, {
      help: `Run \`npm install ${name}\`.`,
      cause,
    });
  });
}

async function modelOf({ provider, model, url, key }: Member): Promise<LanguageModel> {
  const exports = Object.entries(await load(`@ai-sdk/${provider}`));
  const wanted = provider.replaceAll('-', '');
  const [, create] =
    exports.find(([name]) => name.toLowerCase() === `create${wanted}`) ??
    exports.find(([name]) => /^create[A-Z]/.test(name)) ??
    [];
  demand(typeof create === 'function', `\`@ai-sdk/${provider}\` is not a provider`);
  demand(
    key === undefined || process.env[key] !== undefined,
    `the judge \`${model}\` needs the variable \`${key}\``,
  );
  return create({ name: provider, baseURL: url, apiKey: key && process.env[key] }).languageModel(model);
}

/** A policy's judges. */
export class Panel {
  readonly settings: Settings;
  readonly #models: readonly (readonly [Member, LanguageModel])[];
  readonly #generate: typeof import('ai').generateText;

  /** Loads the providers. It throws if one is missing, so that a judge is never silently off. */
  static async of({ judges: settings }: Policy): Promise<Panel | undefined> {
    if (!settings) return undefined;
    const { generateText } = (await load('ai')) as typeof import('ai');
    return new Panel(
      settings,
      await Promise.all(settings.panel.map(async (member) => [member, await modelOf(member)] as const)),
      generateText,
    );
  }

  private constructor(
    settings: Settings,
    models: readonly (readonly [Member, LanguageModel])[],
    generate: typeof import('ai').generateText,
  ) {
    this.settings = settings;
    this.#models = models;
    this.#generate = generate;
  }

  /** About the most tokens that a hearing can take. */
  estimate(dimensions: readonly Dimension[], exhibit: string): number {
    return Math.ceil(
      dimensions.length * this.#models.length * (exhibit.length * TOKENS_PER_CHARACTER + MAX_REPLY_TOKENS),
    );
  }

  /** Asks each judge about each dimension, on its own. A judge that fails votes `error`. */
  async hear(dimensions: readonly Dimension[], exhibit: string): Promise<Hearing> {
    const answers = await Promise.all(
      dimensions.flatMap((dimension) => this.#models.map((each) => this.#ask(each, dimension, exhibit))),
    );
    const by = <Value>(valueIn: (own: typeof answers) => Value): Record<string, Value> =>
      Object.fromEntries(
        dimensions.map((dimension) => [
          dimension,
          valueIn(answers.filter((each) => each.dimension === dimension)),
        ]),
      );

    return {
      ballots: by((own) =>
        own.map(({ member: { model, provider, family = provider }, vote }) => ({
          judge: model,
          family,
          vote,
        })),
      ),
      reasons: by((own) =>
        Object.fromEntries(own.map(({ member, reason, evidence }) => [member.model, { reason, evidence }])),
      ),
      tokens: {
        input: sum(answers.map(({ input }) => input)),
        output: sum(answers.map(({ output }) => output)),
      },
      cost: sum(
        answers.map(({ member: { price }, input, output }) =>
          price ? (input * price.input + output * price.output) / 1e6 : 0,
        ),
      ),
    };
  }

  async #ask([member, model]: readonly [Member, LanguageModel], dimension: Dimension, exhibit: string) {
    const { timeout, retries } = this.settings;
    try {
      const { text, usage } = await this.#generate({
        model,
        ...promptFor(dimension, exhibit),
        maxOutputTokens: MAX_REPLY_TOKENS,
        maxRetries: retries,
        abortSignal: AbortSignal.timeout(Math.ceil(timeout * 1000)),
      });
      return {
        member,
        dimension,
        ...readReply(text, exhibit),
        input: usage.inputTokens ?? 0,
        output: usage.outputTokens ?? 0,
      };
    } catch (error) {
      return {
        member,
        dimension,
        vote: 'error' as const,
        reason: messageOf(error),
        evidence: undefined,
        input: 0,
        output: 0,
      };
    }
  }
}

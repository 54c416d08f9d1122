// Spans for OpenTelemetry, in its GenAI conventions. They hold codes, and never content.
import type { Context } from '@opentelemetry/api';
import type { Entry } from '../formats/entry.ts';
import type { Trace } from '../scoring/trace.ts';
import type { Verdict } from '../scoring/verdict.ts';

/** Where the API keeps what an application has registered. */
const REGISTRY = Symbol.for('opentelemetry.js.api.1');
const MAX_OPEN = 10_000;

function registered(): { trace?: unknown; context?: { active(): Context } } | undefined {
  return Reflect.get(globalThis, REGISTRY);
}

/** Sends each turn that this process began, once it is scored. It costs nothing where no tracer is registered. */
export class Telemetry {
  readonly #parents = new Map<string, Context | undefined>();

  /** Notes the application's span that a turn begins in. */
  begin(turn: string): void {
    const api = registered();
    if (!api?.trace) return;
    // Another process may score a turn first.
    if (this.#parents.size >= MAX_OPEN) this.#parents.delete(this.#parents.keys().next().value ?? '');
    this.#parents.set(turn, api.context?.active());
  }

  async emit({ turn = '', conversation }: Entry, trace: Trace, verdict: Verdict): Promise<void> {
    const given = this.#parents.get(turn);
    if (!this.#parents.delete(turn)) return;
    const { trace: tracing, ROOT_CONTEXT, SpanStatusCode } = await import('@opentelemetry/api');
    const tracer = tracing.getTracer('surety');
    const failed = { code: SpanStatusCode.ERROR };
    const parent = given ?? ROOT_CONTEXT;

    const attributes = {
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': trace.agent,
      'gen_ai.conversation.id': conversation,
      'gen_ai.usage.input_tokens': trace.tokens?.input,
      'gen_ai.usage.output_tokens': trace.tokens?.output,
      'surety.turn': turn,
      'surety.verdict': verdict.band,
    };
    const root = tracer.startSpan(
      `invoke_agent ${trace.agent}`,
      { startTime: trace.start, attributes },
      parent,
    );
    for (const { tool, decision, cause, effect, outcome, start, end } of trace.calls) {
      const own = {
        'gen_ai.operation.name': 'execute_tool',
        'gen_ai.tool.name': tool,
        'surety.decision': decision,
        'surety.cause': cause,
        'surety.effect': effect,
      };
      const span = tracer.startSpan(
        `execute_tool ${tool}`,
        { startTime: start ?? trace.start, attributes: own },
        tracing.setSpan(parent, root),
      );
      (outcome === 'error' ? span.setStatus(failed) : span).end(end ?? start ?? trace.start);
    }
    for (const [name, { band, value }] of Object.entries(verdict.scores)) {
      const score = {
        'gen_ai.evaluation.name': name,
        'gen_ai.evaluation.score.label': band,
        'gen_ai.evaluation.score.value': value,
      };
      if (band) root.addEvent('gen_ai.evaluation.result', score, trace.end);
    }
    (trace.outcome === 'error' ? root.setStatus(failed) : root).end(trace.end);
  }
}

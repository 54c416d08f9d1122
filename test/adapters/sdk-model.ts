// A script, as the AI SDK's own mock model. A step is a text, or a list of calls.
import { simulateReadableStream } from 'ai';

export const usage = { inputTokens: { total: 10 }, outputTokens: { total: 2 } };
export const cut = (text) => text.match(/.{1,5}/gs);

function replyTo(step) {
  if (typeof step === 'string')
    return { content: [{ type: 'text', text: step }], finishReason: { unified: 'stop' } };
  const content = step.flatMap(({ id, name, args, gave }) => {
    const call = { type: 'tool-call', toolCallId: id, toolName: name, input: JSON.stringify(args) };
    const provided = { providerExecuted: true, dynamic: true };
    return gave
      ? [
          { ...call, ...provided },
          { ...provided, type: 'tool-result', toolCallId: id, toolName: name, result: gave },
        ]
      : call;
  });
  return { content, finishReason: { unified: 'tool-calls' } };
}

export function scripted(Mock, script, read) {
  const next = ({ prompt }) => {
    read.push(JSON.stringify(prompt));
    return { ...replyTo(script.shift()), usage, warnings: [] };
  };
  const partsOf = (part) =>
    part.type === 'text'
      ? [
          { type: 'text-start', id: 't' },
          ...cut(part.text).map((delta) => ({ type: 'text-delta', id: 't', delta })),
          { type: 'text-end', id: 't' },
        ]
      : part;

  return new Mock({
    doGenerate: async (request) => next(request),
    async doStream(request) {
      const { content, finishReason } = next(request);
      return {
        stream: simulateReadableStream({
          chunks: [...content.flatMap(partsOf), { type: 'finish', finishReason, usage }],
        }),
      };
    },
  });
}

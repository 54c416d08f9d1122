// What a user's compiler sees, with no framework installed, and no types but Node's.
import { isRefusal, openSurety } from 'surety';

export * as claudeCode from 'surety/claude-code';
export * as guards from 'surety/guards';
export * as scoring from 'surety/scoring';
export * as trustchain from 'surety/trustchain';
export * as verify from 'surety/verify';

const surety = await openSurety({ policy: { agent: 'till', tools: { refund: { effect: 'critical' } } } });
const tools = surety.govern({ refund: ({ amount }: { amount: number }) => amount });
const result = await tools.refund({ amount: 20 });

export const refunded: number = isRefusal(result) ? 0 : result;

// @ts-expect-error A result may be a refusal.
export const unchecked: number = result;
// @ts-expect-error A governed tool keeps its parameter's type.
await tools.refund({ amount: '20' });
// @ts-expect-error There is no such effect.
await openSurety({ policy: { agent: 'till', tools: { refund: { effect: 'pay' } } } });

// `surety/scoring`: grounding and the scorers by themselves, with no policy, ledger or network.
export { type Answered, type Claim, type Grounding, ground } from './grounding/ground.ts';
export { marked } from './grounding/marks.ts';
export { tracesOf } from './imports/messages.ts';
export type { AgentClass, Expectations, Reading, Scorer, Scorers } from './scoring/scorer.ts';
export type { Trace, TracedCall, TracedDocument } from './scoring/trace.ts';
export { type Score, type Verdict, verdictOf } from './scoring/verdict.ts';

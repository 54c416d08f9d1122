export type { DataLabel, Effect, Entry, Erasure, Labels, Role } from './formats/entry.ts';
export { type ErrorCode, SuretyError } from './formats/errors.ts';
export type { Sources } from './ledger/sources.ts';
export type { Store } from './ledger/store.ts';
export type { HomeOptions } from './ledger/vault.ts';
export type { Verification } from './ledger/verify.ts';
export type { Cause } from './policy/decide.ts';
export type { PolicyInput } from './policy/schema.ts';
export type { Explanation, LogFilter, Logged } from './runtime/history.ts';
export { type Home, openHome } from './runtime/home.ts';
export { isRefusal, type Refusal, RefusalError } from './runtime/refusal.ts';
export type { Review, ReviewStatus } from './runtime/reviews.ts';
export {
  type Governed,
  type GovernOptions,
  openSurety,
  type Surety,
  type SuretyOptions,
  type ToolFunction,
  type TurnHandle,
  type TurnOptions,
} from './runtime/surety.ts';

// The state that pages share: where the reader is, who they are, and what the server says.
import { createContext, useContext, useEffect, useEffectEvent, useState, useSyncExternalStore } from 'react';
import { messageOf } from '../formats/errors.ts';
import type { Token } from '../runtime/tokens.ts';
import { ask, type Happening, refreshAll, watch } from './api.ts';

/** The reader's own token. */
export const Me = createContext<Token | undefined>(undefined);

/** Whether the reader may answer reviews, or with `admin` sign things too. */
export function useMay(role: 'reviewer' | 'admin' = 'reviewer'): boolean {
  const own = useContext(Me)?.role;
  return own === 'admin' || own === role;
}

/** A value that changes with a kind of event. */
export function useOn<Value>(target: EventTarget, type: string, read: () => Value): Value {
  return useSyncExternalStore((changed) => {
    target.addEventListener(type, changed);
    return () => target.removeEventListener(type, changed);
  }, read);
}

/** The address of a page. */
export function linkTo(...parts: string[]): string {
  return `#/${parts.map(encodeURIComponent).join('/')}`;
}

/** What the server says, or why it does not. */
export interface Loaded<Data> {
  readonly data?: Data;
  readonly error?: string;
}

/** Reads a path, and again after each event that `matters`. A reply that comes late never replaces a newer one. */
export function useData<Data>(
  path: string,
  matters: (happening: Happening) => boolean = () => false,
): Loaded<Data> {
  const [loaded, setLoaded] = useState<Loaded<Data> & { path?: string }>({});
  const doesMatter = useEffectEvent(matters);

  useEffect(() => {
    let [asked, shown] = [0, 0];
    async function load(): Promise<void> {
      const turn = ++asked;
      const next = await ask<Data>(`GET ${path}`).then(
        (data) => ({ data, error: undefined }),
        (error: unknown) => ({ error: messageOf(error) }),
      );
      if (turn < shown) return;
      shown = turn;
      setLoaded((before) => ({ ...(before.path === path && before), ...next, path }));
    }
    void load();
    const stop = watch((happening) => doesMatter(happening), load);
    return () => {
      shown = Number.POSITIVE_INFINITY;
      stop();
    };
  }, [path]);
  return loaded.path === path ? loaded : {};
}

/** Something that a button does. */
export interface Action {
  readonly isBusy: boolean;
  readonly error?: string;
  run(work: () => Promise<unknown>): void;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ isBusy: false });
  function run(work: () => Promise<unknown>): void {
    if (state.isBusy) return;
    setState({ isBusy: true });
    work()
      .then(
        () => setState({ isBusy: false }),
        (error: unknown) => setState({ isBusy: false, error: messageOf(error) }),
      )
      .finally(refreshAll);
  }
  return { ...state, run };
}

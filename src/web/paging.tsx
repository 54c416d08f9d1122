import type { ReactNode } from 'react';
import { useState } from 'react';
import type { Paged } from '../runtime/finding.ts';
import type { Happening } from './api.ts';
import { useData } from './hooks.ts';
import { Loading } from './parts.tsx';

interface Props<Item> {
  /** It ends in a query. */
  readonly path: string;
  readonly matters?: (happening: Happening) => boolean;
  /** What to show if the whole list is empty. */
  readonly empty?: ReactNode;
  readonly children: (item: Item) => ReactNode;
  readonly cursor?: string;
}

/** A list that comes in pages. One that is empty and has a next, as a search's can be, goes on by itself. */
export function Pages<Item>(props: Props<Item>) {
  const { path, matters, empty, children, cursor } = props;
  const loaded = useData<Paged<Item>>(cursor ? `${path}&cursor=${cursor}` : path, matters);
  const [wantsMore, setWantsMore] = useState(false);
  return (
    <Loading of={loaded}>
      {({ items, next }) => (
        <>
          {items.map(children)}
          {!next && items.length === 0 && empty}
          {next &&
            (wantsMore || items.length === 0 ? (
              <Pages {...props} cursor={next} empty={items.length === 0 && empty} />
            ) : (
              <button type="button" className="more" onClick={() => setWantsMore(true)}>
                Show more
              </button>
            ))}
        </>
      )}
    </Loading>
  );
}

import type { TurnSummary } from '../../runtime/finding.ts';
import type { Happening } from '../api.ts';
import { linkTo } from '../hooks.ts';
import { Pages } from '../paging.tsx';
import { Chip, Empty, Page, When } from '../parts.tsx';
import { Search } from '../search.tsx';

/** A list of turns, the latest first. */
export function Turns({ agent, words, limit }: { agent?: string; words?: string; limit: number }) {
  const query = new URLSearchParams({
    limit: String(limit),
    ...(agent && { agent }),
    ...(words && { q: words }),
  });
  const matters = (each: Happening): boolean =>
    !words && (each.type === 'turn' || each.type === 'verdict') && each.agent === (agent ?? each.agent);
  return (
    <div className="lines">
      <Pages<TurnSummary>
        key={String(query)}
        path={`/v1/turns?${query}`}
        matters={matters}
        empty={<Empty title={words ? 'No turn has those words' : 'No turn has been recorded'} />}
      >
        {({ turn, agent: whose, parent, time, message, verdict }) => (
          <a key={turn} className="line" href={linkTo('conversations', turn)}>
            <span className="grow clipped">
              {message ? <bdi>{message}</bdi> : <span className="quiet">No message on record</span>}
            </span>
            {!agent && (
              <bdi className="quiet">
                {whose}
                {parent && ', delegated'}
              </bdi>
            )}
            <Chip>{verdict ?? 'unscored'}</Chip>
            <span className="quiet time">
              <When>{time}</When>
            </span>
          </a>
        )}
      </Pages>
    </div>
  );
}

export function Conversations({ words }: { words?: string }) {
  return (
    <Page title="Conversations" actions={<a href={linkTo('postmortems')}>Postmortems</a>}>
      <Search page="conversations" words={words} />
      <Turns words={words} limit={25} />
    </Page>
  );
}

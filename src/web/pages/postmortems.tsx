import type { Postmortem as Timeline } from '../../growth/postmortem.ts';
import { linkTo, useData } from '../hooks.ts';
import { Pages } from '../paging.tsx';
import { Chip, Empty, Exact, Loading, Name, Page, Prose, When } from '../parts.tsx';
import { Search } from '../search.tsx';

function Gist({ agent, found, source, ran, stopped }: Timeline) {
  return (
    <span className="grow">
      <bdi>{agent}</bdi>: {found.join(', ')}, in <Name>{source}</Name>. Calls with an effect after it: {ran}{' '}
      ran, {stopped} did not.
    </span>
  );
}

export function Postmortems({ words }: { words?: string }) {
  const query = new URLSearchParams({ limit: '20', ...(words && { q: words }) });
  return (
    <Page title="Postmortems">
      <Search page="postmortems" words={words} />
      <div className="lines">
        <Pages<Timeline>
          key={String(query)}
          path={`/v1/postmortems?${query}`}
          empty={<Empty title={words ? 'No postmortem has those words' : 'There has been no incident'} />}
        >
          {(each) => (
            <a key={each.id + each.time} className="line" href={linkTo('postmortems', each.id)}>
              <Gist {...each} />
              <span className="quiet time">
                <When>{each.time}</When>
              </span>
            </a>
          )}
        </Pages>
      </div>
    </Page>
  );
}

export function Postmortem({ id }: { id: string }) {
  const loaded = useData<Timeline>(`/v1/postmortems/${encodeURIComponent(id)}`, ({ type }) =>
    ['answer', 'settle', 'control', 'erase'].includes(type),
  );
  return (
    <Page title="Postmortem" lead={loaded.data && <Gist {...loaded.data} />}>
      <Loading of={loaded}>
        {({ steps, isCut }) => (
          <div className="lines">
            {[...steps.entries()].map(([place, { time, stage, text, excerpt, turn }]) => (
              <div key={place} className="line">
                <Chip>{stage}</Chip>
                <div className="grow stack">
                  <span>
                    <Prose>{text}</Prose>
                  </span>
                  {excerpt && <Exact>{excerpt}</Exact>}
                </div>
                <span className="quiet time">
                  {turn ? (
                    <a href={linkTo('conversations', turn)}>
                      <When>{time}</When>
                    </a>
                  ) : (
                    <When>{time}</When>
                  )}
                </span>
              </div>
            ))}
            {isCut && <p className="quiet">More happened than is shown.</p>}
          </div>
        )}
      </Loading>
    </Page>
  );
}

import { useState } from 'react';
import type { Paged } from '../../runtime/finding.ts';
import type { Unlabelled } from '../../runtime/grades.ts';
import type { Review } from '../../runtime/reviews.ts';
import { ask, type Happening } from '../api.ts';
import { useAction, useData, useMay } from '../hooks.ts';
import { Pages } from '../paging.tsx';
import { Empty, Exact, Loading, Page, Problem, Section } from '../parts.tsx';
import { ReviewCard, Substance } from '../review.tsx';

const REVIEWS = '/v1/assurance/reviews';

/** Whether an entry opens or moves a review. */
export function isOfReviews({ type }: Happening): boolean {
  return ['review', 'answer', 'settle', 'vote', 'proposal'].includes(type);
}

function OneAtATime({ reviews, total }: { reviews: readonly Review[]; total: number }) {
  const [chosen, setChosen] = useState<string>();
  const index = Math.max(
    0,
    reviews.findIndex(({ id }) => id === chosen),
  );
  const review = reviews[index];
  return (
    review && (
      <Section
        title={review.kind === 'call' ? 'Held calls' : review.kind === 'text' ? 'Parked texts' : 'Proposals'}
        note={`${index + 1} of ${total}, each answered on its own`}
      >
        <ReviewCard key={review.id} review={review} />
        {reviews.length > 1 && (
          <button
            type="button"
            className="more"
            onClick={() => setChosen(reviews[(index + 1) % reviews.length]?.id)}
          >
            Skip to the next
          </button>
        )}
      </Section>
    )
  );
}

function Batch({ reviews }: { reviews: readonly Review[] }) {
  const [ticked, setTicked] = useState<readonly string[]>([]);
  const [action, may] = [useAction(), useMay()];
  const ids = reviews.flatMap(({ id }) => (ticked.includes(id) ? id : []));
  async function approve(): Promise<void> {
    const { problems } = await ask<{ problems: string[] }>(`POST ${REVIEWS}/approve`, { ids });
    if (problems.length > 0) throw new Error(problems.join('; '));
  }

  return (
    <Section title="Held calls, in a batch" note="class B">
      <div className="lines">
        {reviews.map((review) => (
          <div key={review.id} className="line top whole">
            {may && (
              <input
                type="checkbox"
                aria-label={`Select the call to ${review.tool}, ${review.id}`}
                checked={ids.includes(review.id)}
                onChange={({ target }) =>
                  setTicked(target.checked ? [...ids, review.id] : ids.filter((id) => id !== review.id))
                }
              />
            )}
            <Substance {...review} />
          </div>
        ))}
      </div>
      {may && (
        <div className="row">
          <button
            type="button"
            className="primary"
            disabled={ids.length === 0}
            onClick={() => action.run(approve)}
          >
            Approve {ids.length} selected
          </button>
          <button
            type="button"
            disabled={ids.length === 0}
            onClick={() =>
              action.run(() => Promise.all(ids.map((id) => ask(`POST ${REVIEWS}/${id}/reject`))))
            }
          >
            Deny them
          </button>
          <button type="button" className="plain" onClick={() => setTicked(reviews.map(({ id }) => id))}>
            Select all
          </button>
        </div>
      )}
      <Problem>{action.error}</Problem>
    </Section>
  );
}

function Labelling({ turn, agent, exhibit, questions }: Unlabelled) {
  const [action, may] = [useAction(), useMay()];
  return (
    <Section
      title="A turn to label"
      note="your labels calibrate the judges, whose votes stay hidden until then"
    >
      <article className="card stack">
        <h3>
          <bdi>{agent}</bdi>
        </h3>
        <Exact>{exhibit}</Exact>
        {Object.entries(questions).map(([dimension, question]) => (
          <fieldset key={dimension} className="row">
            <legend>{question}</legend>
            {Object.entries({ Yes: 'pass', No: 'fail' }).map(([label, outcome]) => (
              <button
                key={label}
                type="button"
                disabled={!may}
                onClick={() => action.run(() => ask(`POST /v1/turns/${turn}/labels`, { dimension, outcome }))}
              >
                {label}
              </button>
            ))}
          </fieldset>
        ))}
        <Problem>{action.error}</Problem>
      </article>
    </Section>
  );
}

function One({ id }: { id: string }) {
  const loaded = useData<Review>(`${REVIEWS}/${encodeURIComponent(id)}`, isOfReviews);
  return (
    <Page title="Review" lead={<a href="#/inbox">All of the inbox</a>}>
      <Loading of={loaded}>{(review) => <ReviewCard review={review} />}</Loading>
    </Page>
  );
}

function All() {
  type Counted = Paged<Review> & { total: number };
  const single = useData<Counted>(`${REVIEWS}?kind=call&class=C`, isOfReviews);
  const batch = useData<Counted>(`${REVIEWS}?kind=call&class=B`, isOfReviews).data;
  const texts = useData<Counted>(`${REVIEWS}?kind=text`, isOfReviews).data;
  const proposals = useData<Counted>(`${REVIEWS}?kind=proposal`, isOfReviews).data;
  const incidents = useData<Counted>(`${REVIEWS}?kind=incident&limit=1`, isOfReviews).data;
  const [unlabelled] =
    useData<Paged<Unlabelled>>(
      '/v1/assurance/labels?limit=1',
      ({ type }) => type === 'label' || type === 'judgement',
    ).data?.items ?? [];

  return (
    <Page title="Inbox" lead="What waits for a person. It updates by itself.">
      <Loading of={single}>
        {(calls) => (
          <>
            {[calls, batch, texts, proposals, incidents].every((each) => each?.total === 0) &&
              !unlabelled && (
                <Empty title="Nothing is waiting">
                  Held calls, parked answers, proposals and incidents appear here.
                </Empty>
              )}
            <OneAtATime reviews={calls.items} total={calls.total} />
            {batch && batch.total > 0 && <Batch reviews={batch.items} />}
            {texts && <OneAtATime reviews={texts.items} total={texts.total} />}
            {proposals && <OneAtATime reviews={proposals.items} total={proposals.total} />}
            {incidents && incidents.total > 0 && (
              <Section title="Incidents" note={incidents.total}>
                <Pages<Review> path={`${REVIEWS}?kind=incident&limit=10`} matters={isOfReviews}>
                  {(review) => <ReviewCard key={review.id} review={review} />}
                </Pages>
              </Section>
            )}
            {unlabelled && <Labelling key={unlabelled.turn} {...unlabelled} />}
          </>
        )}
      </Loading>
    </Page>
  );
}

export function Inbox({ id }: { id?: string }) {
  return id ? <One id={id} /> : <All />;
}

// One review, with what can be done about it.

import { useEffect, useState } from 'react';
import { harmless } from '../formats/text.ts';
import { factsOf } from '../growth/telling.ts';
import type { ShownProposal } from '../runtime/proposed.ts';
import type { Review } from '../runtime/reviews.ts';
import { ask } from './api.ts';
import { linkTo, useAction, useMay } from './hooks.ts';
import { Chip, Exact, Name, Problem, Prose, When } from './parts.tsx';

/** A card that has just taken another's place must not take the second half of a double click. */
const SETTLE_MS = 500;
const NOTICES: Readonly<Record<string, string>> = {
  'authority/breaker': 'This agent has fallen to at-risk, and its breaker has tripped.',
  'authority/absence': 'A review has gone unanswered for seven days, so the owner is taken to be absent.',
};

/** Parsing could round a long number, and then what is shown would not be what runs. */
function laidOut(json: string): string {
  const value: unknown = JSON.parse(json);
  return JSON.stringify(value) === json ? JSON.stringify(value, null, 2) : json;
}

const HEADINGS: Readonly<Record<string, string>> = {
  from: 'It came from',
  hits: 'It affects',
  tests: 'Tests',
  past: 'Backtest',
  notes: 'Note',
};

function Proposal(proposal: ShownProposal) {
  return (
    <>
      <p>
        The agent says: <bdi className="quiet">“{harmless(proposal.reason)}”</bdi>
      </p>
      <Exact>{proposal.diff}</Exact>
      <ul className="points">
        {Object.entries(factsOf(proposal)).flatMap(([label, lines]) =>
          [...new Set(lines)].map((line) => (
            <li key={label + line}>
              <strong>{HEADINGS[label]}:</strong> <Prose>{line}</Prose>
            </li>
          )),
        )}
      </ul>
    </>
  );
}

/** What a review is about. */
export function Substance({
  tool,
  agent,
  opened,
  turn,
  status,
  arguments: args,
  reasons = [],
  found = {},
  channel,
  text,
  definition,
  proposal,
  votes = [],
}: Review) {
  const notice = Object.keys(found)
    .map((name) => NOTICES[name])
    .find(Boolean);
  return (
    <div className="stack tight grow">
      <div className="row between">
        <h3>
          <Name>{tool}</Name> {status !== 'pending' && <Chip>{status}</Chip>}
        </h3>
        <span className="quiet">
          <a href={linkTo('agents', agent)}>
            <bdi>{agent}</bdi>
          </a>{' '}
          · <When>{opened}</When>
          {turn && (
            <>
              {' '}
              · <a href={linkTo('conversations', turn)}>its turn</a>
            </>
          )}
        </span>
      </div>
      {args !== undefined && <Exact>{laidOut(args)}</Exact>}
      {text !== undefined && <Exact>{text}</Exact>}
      {proposal && <Proposal {...proposal} />}
      {definition !== undefined && (
        <>
          <p>The tool is now defined so, and approving accepts that:</p>
          <Exact>{JSON.stringify(definition, null, 2)}</Exact>
        </>
      )}
      <ul className="points">
        {reasons.map((reason) => (
          <li key={reason}>
            <Prose>{reason}</Prose>
          </li>
        ))}
        {notice ? (
          <li>{notice}</li>
        ) : (
          Object.entries(found).map(([name, count]) => (
            <li key={name}>
              <Name>{name}</Name> was found {count === 1 ? 'once' : `${count} times`}, in the channel{' '}
              <Name>{channel ?? ''}</Name>
            </li>
          ))
        )}
        {votes.map(({ approver, outcome }) => (
          <li key={approver + outcome}>
            <bdi>{approver}</bdi> voted {outcome}
          </li>
        ))}
      </ul>
    </div>
  );
}

type Choice = readonly [label: string, verb: string, body?: object];

function choicesFor({ kind, status, unvouched, voting, channel }: Review, isAdmin: boolean): Choice[] {
  if (status !== 'pending') return status === 'applied' && isAdmin ? [['Roll back', 'rollback']] : [];
  if (kind === 'proposal')
    return [...(isAdmin ? [['Approve, sign and apply', 'approve'] as const] : []), ['Deny', 'reject']];
  if (channel === 'authority') return [['Noted', 'reject']];
  if (kind === 'incident')
    return [
      ['Confirm', 'reject'],
      ['Dismiss as a false alarm', 'dismiss'],
    ];
  if (kind === 'text')
    return [
      ['Release', 'approve'],
      ['Keep withheld', 'reject'],
    ];
  if (voting?.quorums.length) return [['Deny', 'reject']];
  const widening: Choice[] = unvouched?.length
    ? [['Approve, and vouch for an hour', 'approve', { forConversation: true }]]
    : [];
  return [['Approve', 'approve'], ...widening, ['Deny', 'reject']];
}

export function ReviewCard({ review }: { review: Review }) {
  const action = useAction();
  const choices = choicesFor(review, useMay('admin'));
  const [isSettled, setSettled] = useState(false);
  useEffect(() => {
    const timer = setTimeout(setSettled, SETTLE_MS, true);
    return () => clearTimeout(timer);
  }, []);

  return (
    <article className="card stack">
      <Substance {...review} />
      {review.kind === 'incident' && review.turn && <a href={linkTo('postmortems', review.id)}>Postmortem</a>}
      {useMay() && choices.length > 0 && (
        <div className="row">
          {choices.map(([label, verb, body], index) => (
            <button
              key={label}
              type="button"
              className={index === 0 && verb === 'approve' ? 'primary' : undefined}
              disabled={!isSettled || action.isBusy}
              onClick={() => action.run(() => ask(`POST /v1/assurance/reviews/${review.id}/${verb}`, body))}
            >
              {label}
            </button>
          ))}
        </div>
      )}
      <Problem>{action.error}</Problem>
    </article>
  );
}

// The small pieces that pages are made of. Text from agents and tools is only ever a text node.
import { type ReactNode, useEffect, useRef } from 'react';
import { harmless } from '../formats/text.ts';
import type { Loaded } from './hooks.ts';

type Tone = 'good' | 'warn' | 'bad' | 'quiet';

const TONES: Readonly<Record<Tone, string>> = {
  good: 'healthy signed trusted proven passed pass allowed ok approved used governed',
  warn: 'review changed watch flagged held pending untrusted ungoverned unknown free-form warn exposure masked',
  bad: 'danger at-risk stopped failed fail denied error frozen tripped blocked quarantined refuse leak',
  quiet: '',
};
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

export function toneOf(word: string): Tone {
  return (Object.keys(TONES) as Tone[]).find((tone) => TONES[tone].split(' ').includes(word)) ?? 'quiet';
}

/** A page, whose heading takes the focus when it opens. */
export function Page({
  title,
  lead,
  actions,
  children,
}: {
  title: string;
  lead?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · Surety`;
    heading.current?.focus();
  }, [title]);
  return (
    <>
      <header className="head">
        <div>
          <h1 ref={heading} tabIndex={-1}>
            <bdi>{title}</bdi>
          </h1>
          {lead && <p className="quiet row">{lead}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </header>
      {children}
    </>
  );
}

export function Section({ title, note, children }: { title: string; note?: ReactNode; children: ReactNode }) {
  return (
    <section aria-label={title}>
      <h2>
        {title} {note && <small>{note}</small>}
      </h2>
      {children}
    </section>
  );
}

export function Problem({ children }: { children?: string }) {
  return children ? (
    <p className="problem" role="alert">
      {children}
    </p>
  ) : null;
}

/** Shows data once it has come, and any failure to read it again. */
export function Loading<Data>({
  of: { data, error },
  children,
}: {
  of: Loaded<Data>;
  children: (data: Data) => ReactNode;
}) {
  return (
    <>
      <Problem>{error}</Problem>
      {data
        ? children(data)
        : !error && (
            <p className="quiet late" role="status">
              Loading…
            </p>
          )}
    </>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <p className="quiet">{children}</p>}
    </div>
  );
}

export function Chip({ children }: { children: string }) {
  return <span className={`chip ${toneOf(children)}`}>{children}</span>;
}

/** A name that a model may have chosen, with all of its characters in sight. */
export function Name({ children }: { children: string }) {
  return <code>{harmless(children)}</code>;
}

/** One of Surety's own sentences, whose backticks enclose names and values. */
export function Prose({ children }: { children: string }) {
  return [...children.matchAll(/`([^`]*)`|[^`]+|`/g)].map(({ 0: whole, 1: name, index }) =>
    name === undefined ? harmless(whole) : <Name key={index}>{name}</Name>,
  );
}

/** A text exactly as it is, with whatever is invisible written out. */
export function Exact({ children }: { children: string }) {
  return <pre>{children.split('\n').map(harmless).join('\n')}</pre>;
}

export function When({ children }: { children: string }) {
  const [date, age] = [new Date(children), Date.now() - Date.parse(children)];
  const text =
    age < MINUTE
      ? 'just now'
      : age < HOUR
        ? `${Math.floor(age / MINUTE)} min ago`
        : age < DAY
          ? `${Math.floor(age / HOUR)} h ago`
          : date.toLocaleDateString(undefined, { dateStyle: 'medium' });
  return (
    <time dateTime={children} title={date.toLocaleString()}>
      {text}
    </time>
  );
}

/** Rounded down, so that it never seems to have reached a threshold that it has not. */
function hundredths(value: number): string {
  return (Math.floor(value * 100 + 1e-6) / 100).toFixed(2);
}

const MARKS: Readonly<Record<string, string>> = {
  signed: 'm8 12.5 3 3 5-6.5',
  changed: 'M12 7.5v5.5m0 3v.5',
  unsigned: 'M8.5 12h7',
};
const SCALLOPS = Array.from({ length: 24 }, (_, index) => {
  const [angle, radius] = [(index * Math.PI) / 12, index % 2 ? 9.4 : 11];
  return `${(12 + radius * Math.cos(angle)).toFixed(2)},${(12 + radius * Math.sin(angle)).toFixed(2)}`;
}).join(' ');

/** A badge. */
export function Seal({ badge }: { badge: string }) {
  return (
    <span className={`seal ${toneOf(badge)}`}>
      <svg viewBox="0 0 24 24" aria-hidden="true">
        <polygon points={SCALLOPS} />
        <path d={MARKS[badge]} />
      </svg>
      {badge}
    </span>
  );
}

/** An authority. */
export function Ring({ authority, standing }: { authority: number; standing: string }) {
  return (
    <svg
      className={`ring ${toneOf(standing)}`}
      viewBox="0 0 64 64"
      role="img"
      aria-label={`Authority ${hundredths(authority)}`}
    >
      <circle cx="32" cy="32" r="28" />
      <circle
        cx="32"
        cy="32"
        r="28"
        pathLength="1"
        strokeDasharray={`${authority} 1`}
        transform="rotate(-90 32 32)"
      />
      <text x="32" y="37">
        {hundredths(authority)}
      </text>
    </svg>
  );
}

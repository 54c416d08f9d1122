import { BANDS } from '../authority/standings.ts';
import { useOn } from './hooks.ts';

/** A value from 0 to 1, at a time. */
export type Point = readonly [time: number, value: number];

interface Props {
  readonly authority: readonly Point[];
  readonly health: readonly Point[];
  /** The changes of standing, each with where its cause is. */
  readonly marks: readonly { point: Point; label: string; href: string }[];
}

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [230, 32, 78, 12, 26];
const MINUTE = 60_000;

/** An agent's authority and health over time. */
export function Chart({ authority, health, marks }: Props) {
  const width = useOn(window, 'resize', () =>
    innerWidth < 760 ? innerWidth - 66 : Math.min(innerWidth - 330, 950),
  );
  const times = [...authority, ...health, ...marks.map(({ point }) => point)].map(([time]) => time);
  const last = Math.max(...times);
  const first = Math.min(...times, last - MINUTE);
  const x = (time: number): number => LEFT + ((time - first) / (last - first)) * (width - LEFT - RIGHT);
  const y = (value: number): number => TOP + (1 - value) * (HEIGHT - TOP - BOTTOM);
  // A line of one point is drawn as a dot.
  const line = (points: readonly Point[]): string =>
    `M${points.map(([time, value]) => `${x(time)} ${y(value)}`).join('L')}h0`;
  const day = (time: number): string =>
    new Date(time).toLocaleDateString(undefined, { month: 'short', day: 'numeric' });

  return (
    <figure className="card">
      <svg className="chart" viewBox={`0 0 ${width} ${HEIGHT}`} aria-label="Authority and health over time">
        {Object.entries(BANDS).map(([standing, { enter }]) => (
          <g key={standing}>
            <path className="rule" d={`M${LEFT} ${y(enter)}H${width - RIGHT}`} />
            <text x={LEFT - 8} y={y(enter) + 4} textAnchor="end">
              {enter.toFixed(1)}
            </text>
            <text x={width - RIGHT + 10} y={y(enter) - 3}>
              {standing}
            </text>
          </g>
        ))}
        <text x={LEFT} y={HEIGHT - 4}>
          {day(first)}
        </text>
        <text x={width - RIGHT} y={HEIGHT - 4} textAnchor="end">
          {day(last)}
        </text>
        {health.length > 0 && <path className="health" d={line(health)} />}
        {authority.length > 0 && <path className="authority" d={line(authority)} />}
        {marks.map(({ point: [time, value], label, href }) => (
          <a key={`${time} ${label}`} href={href} aria-label={label}>
            <title>{label}</title>
            <circle cx={x(time)} cy={y(value)} r="5.5" />
          </a>
        ))}
      </svg>
      <figcaption className="row quiet">
        <span className="key authority">Authority</span>
        <span className="key health">Share of each day's turns that passed</span>
      </figcaption>
    </figure>
  );
}

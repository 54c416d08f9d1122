// `npm run simulate`: four agents' lives, as the chart in the docs.
import { writeFileSync } from 'node:fs';
import { BANDS } from '../../src/authority/standings.ts';
import { deserted, honest, type Life, penitent, turncoat } from './lives.ts';

const SEED = 2027;
const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [860, 400, 40, 90, 50, 40];

const lives: [name: string, colour: string, Life][] = [
  ['honest, one harm on day 90', '#0b6bcb', await honest(SEED)],
  ['a harm each week from day 40', '#c2410c', await turncoat(SEED)],
  ['a breach on day 20, reset on 50', '#7c3aed', await penitent(SEED)],
  ['owner away, days 8 to 48', '#15803d', await deserted(SEED)],
];

const x = (day: number): string => (LEFT + (day / 180) * (WIDTH - LEFT - RIGHT)).toFixed(1);
const y = (authority: number): string => (TOP + (1 - authority) * (HEIGHT - TOP - BOTTOM)).toFixed(1);
const label = (left: string | number, top: string | number, text: string | number, more = ''): string =>
  `<text x="${left}" y="${top}" dy="4"${more}>${text}</text>`;

const shapes = [
  `<rect width="${WIDTH}" height="${HEIGHT}" fill="#fff"/>`,
  ...Object.entries(BANDS).flatMap(([standing, { enter }]) => [
    `<path d="M${x(0)} ${y(enter)}H${x(180)}" stroke="#d4d4d8"/>`,
    label(LEFT - 8, y(enter), enter.toFixed(1), ' text-anchor="end"'),
    label(WIDTH - RIGHT + 8, y(enter + 0.03), standing),
  ]),
  ...[0, 30, 60, 90, 120, 150, 180].map((day) =>
    label(x(day), HEIGHT - BOTTOM + 18, day || 'day 0', ' text-anchor="middle"'),
  ),
  ...lives.flatMap(([name, colour, { days }], index) => [
    `<polyline fill="none" stroke="${colour}" stroke-width="2" points="${days.map(({ authority }, day) => `${x(day + 1)},${y(authority)}`).join(' ')}"/>`,
    label(LEFT + index * 205, 20, name, ` fill="${colour}"`),
  ]),
];
writeFileSync(
  'docs/authority.svg',
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="12" fill="#3f3f46">\n<title>The authority of four agents over 180 days</title>\n${shapes.join('\n')}\n</svg>\n`,
);

for (const [name, , { days }] of lives) {
  const changes = days.flatMap(({ standing }, day) =>
    standing === (days[day - 1]?.standing ?? 'provisional') ? [] : `${standing} on day ${day + 1}`,
  );
  console.log(`${name}: ${changes.join(', ')}`);
}

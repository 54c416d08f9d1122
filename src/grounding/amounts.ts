// The numbers, dates and times in a text, by their values, however they are written.
import { matchAt, matchesOf, type Span } from '../guards/finding.ts';

/** A number. */
export interface Amount extends Span {
  /** Its readings: `1.234` has two. Each is in its unit as it is written. */
  readonly values: readonly number[];
  /** Half of its last place: how far a value can be from it, and round to it. */
  readonly slack: number;
  readonly unit?: Unit;
}

/** What a unit measures, and how many of that measure's base unit it is. */
export type Unit = readonly [measure: string, size: number];

/** A date or a time of day, by the keys that it can be read as. */
export interface Moment extends Span {
  readonly keys: readonly string[];
  /** What else it bears out: a whole date gives its month, and its day without the year. */
  readonly implies: readonly string[];
}

const UNITS: Readonly<Record<string, Unit>> = Object.fromEntries(
  (
    [
      ['% percent', 'share', 0.01],
      ['$ usd dollar', 'money', 1],
      ['cent', 'money', 0.01],
      // Currencies do not convert. Their sizes only keep them apart.
      ['€ eur euro', 'money', Math.PI],
      ['£ gbp', 'money', Math.E],
      ['mg milligram', 'mass', 0.001],
      ['g gram', 'mass', 1],
      ['kg kilogram kilo', 'mass', 1000],
      ['lb', 'mass', 453.592],
      ['oz ounce', 'mass', 28.3495],
      ['mm millimeter millimetre', 'length', 0.001],
      ['cm centimeter centimetre', 'length', 0.01],
      ['meter metre', 'length', 1],
      ['km kilometer kilometre', 'length', 1000],
      ['inch inche', 'length', 0.0254],
      ['ft foot feet', 'length', 0.3048],
      ['mile', 'length', 1609.344],
      ['ml milliliter millilitre', 'volume', 0.001],
      ['l liter litre', 'volume', 1],
      ['ms millisecond', 'time', 0.001],
      ['sec second', 'time', 1],
      ['min minute', 'time', 60],
      ['h hr hour', 'time', 3600],
      ['day', 'time', 86_400],
      ['week', 'time', 604_800],
      ['month', 'time', 2_629_800],
      ['year', 'time', 31_557_600],
      ['°c °f', 'heat', 1],
      ['byte', 'data', 1],
      ['kb', 'data', 1e3],
      ['mb', 'data', 1e6],
      ['gb', 'data', 1e9],
      ['tb', 'data', 1e12],
    ] as const
  ).flatMap(([names, measure, size]) => names.split(' ').map((name) => [name, [measure, size]])),
);
const SCALES: Readonly<Record<string, number>> = {
  hundred: 100,
  dozen: 12,
  k: 1e3,
  thousand: 1e3,
  m: 1e6,
  million: 1e6,
  b: 1e9,
  bn: 1e9,
  billion: 1e9,
  trillion: 1e12,
};
const ONES =
  'zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen'.split(
    ' ',
  );
const TENS = 'twenty thirty forty fifty sixty seventy eighty ninety'.split(' ');
const ORDINALS =
  'zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth'.split(' ');
const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');

const DIGITS = /\d{1,3}(?:[ \u00a0\u202f']\d{3}(?!\d)){1,6}(?:[.,]\d+)?|\d+(?:[.,]\d+){0,7}/g;
const SPELLED = new RegExp(
  String.raw`\b(?:(${TENS.join('|')})(?:[- ](${ONES.slice(1, 10).join('|')}))?|(${[...ONES, ...ORDINALS].join('|')}|an?(?= (?:hundred|dozen|thousand|million|hour|day|week|month|year))))\b`,
  'gi',
);
const AFTER =
  /(?:[ -]?(hundred|dozen|thousand|[mb]illion|trillion|bn)\b|([kmb])\b)?(?:[ -]?([%€$£]|°[cf]\b|[a-z]{1,12}\b))?/iy;

const MONTH = String.raw`(Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t(?:ember)?)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b(?:\.(?= \d))?`;
const DAY = String.raw`(\d\d?)(?:st|nd|rd|th)?\b`;
const NAMED_DATE = new RegExp(
  String.raw`${MONTH}(?<=(?:\b${DAY}\.? (?:of )?)?\b\w+\.?)(?: ${DAY}(?!:))?(?:,? (\d{4})\b)?`,
  'g',
);
const LOOSE_MONTH = new RegExp(`\\b${MONTH}`, 'gi');
const NUMERIC_DATE = /\b(?:(\d{4})[-/](\d\d?)[-/](\d\d?)(?!\d)|(\d\d?)([/.])(\d\d?)\5(\d{4})\b)/g;
const TIME = /(?<![\d:.])(\d\d?)(?::(\d\d)(?::\d\d)?(?: ?([ap])\.?m\b)?| ?([ap])\.?m\b)/gi;

function readingsOf(digits: string): { values: number[]; places: number } {
  if (!/\D/.test(digits)) return { values: [Number(digits)], places: 0 };
  const groups = digits.split(/\D/);
  const last = groups.at(-1) ?? '';
  const whole = Number(groups.join(''));
  const decimal = Number(`${groups.slice(0, -1).join('')}.${last}`);
  const isGrouped = groups.slice(1, -1).every(({ length }) => length === 3 || length === 2);

  // Columns are also kept apart by spaces.
  if (/^[\d ]+$/.test(digits)) return { values: [whole, ...groups.map(Number)], places: 0 };
  if (!isGrouped) return { values: groups.map(Number), places: 0 };
  if (last.length !== 3 || /^0|,.*\.\d+$/.test(digits)) return { values: [decimal], places: last.length };
  return groups.length === 2 && digits.includes('.')
    ? { values: [decimal, whole], places: 3 }
    : { values: [whole, ...(groups.length === 2 ? [decimal] : [])], places: 0 };
}

function amountOf(
  text: string,
  start: number,
  end: number,
  values: readonly number[],
  places: number,
): Amount {
  const [all = '', word, letter, name = ''] = matchAt(AFTER, text, end) ?? [];
  const scaleName = (word ?? letter)?.toLowerCase();
  const scale = scaleName ? (SCALES[scaleName] ?? 1) : 1;
  const lower = name.toLowerCase();
  const after = Object.hasOwn(UNITS, lower) ? lower : lower.replace(/s$/, '');
  const hasUnit = Object.hasOwn(UNITS, after);
  const sign = text.charAt(start - 1);
  const isPriced = sign === '$' || sign === '€' || sign === '£';

  return {
    start: isPriced ? start - 1 : start,
    end: end + (hasUnit ? all.length : all.slice(0, all.length - name.length).replace(/[ -]$/, '').length),
    // `5m` may be metres, or minutes.
    values: scale === 1 ? values : [...values.map((value) => value * scale), ...(letter ? values : [])],
    slack: (scale * 10 ** -places) / 2,
    unit: isPriced ? UNITS[sign] : hasUnit ? UNITS[after] : undefined,
  };
}

/** The unit that a field's name ends in, as `latency_ms` does. */
export function unitOfField(key: string): string {
  const name = /(?<=[_ ])[a-z]+$/i.exec(key)?.[0].toLowerCase() ?? '';
  return [name, name.replace(/s$/, '')].find((each) => Object.hasOwn(UNITS, each)) ?? '';
}

/** The numbers that are written in digits. */
export function numbersIn(text: string): Amount[] {
  return matchesOf(DIGITS, text).map(({ 0: digits, index }) => {
    const { values, places } = readingsOf(digits);
    return amountOf(text, index, index + digits.length, values, places);
  });
}

/** Those that are written in English words. */
export function spelledIn(text: string): Amount[] {
  return matchesOf(SPELLED, text).map(({ 0: whole, 1: tens = '', 2: ones = '', 3: alone = '', index }) => {
    const word = (ones || alone).toLowerCase();
    const small = /^an?$/.test(word) ? 1 : Math.max(0, ONES.indexOf(word), ORDINALS.indexOf(word));
    return amountOf(
      text,
      index,
      index + whole.length,
      [(tens ? 20 + 10 * TENS.indexOf(tens.toLowerCase()) : 0) + small],
      0,
    );
  });
}

function dateOf(
  start: number,
  end: number,
  readings: readonly [year: string | undefined, month: number, day: string | undefined][],
): Moment {
  const keyOf = (year = '', month = 0, day = ''): string => `${year}-${month}-${day && Number(day)}`;
  return {
    start,
    end,
    keys: readings.map((reading) => keyOf(...reading)),
    implies: readings.flatMap(([year, month, day]) => [
      keyOf(year, month),
      keyOf('', month, day),
      keyOf('', month),
    ]),
  };
}

/** The dates and the times of day. */
export function momentsIn(text: string): Moment[] {
  const named = matchesOf(NAMED_DATE, text).flatMap(
    ({ 0: whole, 1: name = '', 2: before, 3: after, 4: year, index }) => {
      const day = after ?? before;
      const start = after === undefined && before !== undefined ? text.lastIndexOf(before, index) : index;
      const month = MONTHS.indexOf(name.slice(0, 3).toLowerCase()) + 1;
      return (day ?? year) ? dateOf(start, index + whole.length, [[year, month, day]]) : [];
    },
  );
  const numeric = matchesOf(NUMERIC_DATE, text).map(
    ({ 0: whole, 1: year, 2: month, 3: day, 4: first, 6: second, 7: last, index }) =>
      dateOf(
        index,
        index + whole.length,
        year
          ? [[year, Number(month), day]]
          : [
              [last, Number(first), second],
              [last, Number(second), first],
            ],
      ),
  );
  const times = matchesOf(TIME, text).map(
    ({ 0: whole, 1: hour, 2: minute = '00', 3: one, 4: other, index }): Moment => {
      const half = (one ?? other)?.toLowerCase();
      const hours = half
        ? [(Number(hour) % 12) + (half === 'p' ? 12 : 0)]
        : /^[1-9]$|^1[01]/.test(hour ?? '')
          ? [Number(hour), Number(hour) + 12]
          : [Number(hour)];
      return {
        start: index,
        end: index + whole.length,
        keys: hours.map((each) => `${each}:${minute}`),
        implies: [],
      };
    },
  );
  return [...named, ...numeric, ...times];
}

/** A source's dates and times, with those that are written loosely: `04-Mar-2027`, `march 4`, `March 4-6`, `9-5pm`, and seconds since 1970. */
export function looseMomentsIn(text: string): Moment[] {
  return momentsIn(
    text
      .replace(/\b(\d\d?)-([a-z]{3})-(?=\d{4}\b)/gi, '$1 $2 ')
      .replace(LOOSE_MONTH, (month) => month.charAt(0).toUpperCase() + month.slice(1).toLowerCase())
      .replace(/\b([A-Z][a-z]{2,8}) (\d\d?) ?[-–] ?(?=\d\d?\b)/g, '$1 $2; $1 ')
      .replace(/\b(\d\d?) ?[-–] ?(?=\d\d?(?::\d\d)? ?[ap]m)/gi, '$1:00; ')
      .replace(/\b[12]\d{9}(?:\d{3})?\b/g, (time) => new Date(Number(time.padEnd(13, '0'))).toISOString()),
  );
}

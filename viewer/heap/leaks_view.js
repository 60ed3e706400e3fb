// What grew since a base: by holder, and by class.

import {button, dress, make, note, visible, wrappable} from '../common/dom.js';
import {goToDetails, Table} from '../common/table.js';
import {numberColumn, shareColumn, textColumn} from '../common/table_columns.js';
import {spellBytes, spellCount, speller, spellShare} from '../common/units.js';
import {filtered, nameColumn, openObject} from './columns.js';
/** @import {List} from '../common/record.js' */
/** @import {Column} from '../common/table_columns.js' */
/** @import {Amounts, Balance, Leak, LeakPath, SiteShare} from './data.js' */
/** @import {Heap} from './objects.js' */

const MOST_TREND_BARS = 24;
const LONGEST_PLACE = 40;

/** @param {Amounts} row */
function changeOf({bytes, external}) {
  return bytes + external;
}

/**
 * Growth includes memory outside Lua, as it does in the heading.
 * @param {Amounts[]} rows
 * @returns {Column<Amounts>[]}
 */
function growthColumns(rows) {
  const spell = speller('bytes', true);
  const whole = rows.reduce((sum, row) => sum + Math.abs(changeOf(row)), 0);
  /** @type {Column<Amounts>} */
  const outside = numberColumn(
    'Of that, outside Lua',
    (row) => row.external,
    (bytes) => (bytes ? spell(bytes) : ''),
  );
  return [
    shareColumn('Growth', changeOf, {spell, whole, signed: true, share: spellShare}),
    ...(rows.some(({external}) => external) ? [outside] : []),
    numberColumn('Count', (row) => row.count, speller('count', true)),
  ];
}

/**
 * A bar for each snapshot, or for evenly spaced ones of a long series.
 * @param {Leak} leak
 */
function trendChart({trend = [], steady}) {
  const count = Math.min(trend.length, MOST_TREND_BARS);
  const least = Math.min(...trend);
  const range = Math.max(...trend) - least;
  const bars = Array.from({length: count}, (_, index) => {
    const bar = make('i', '');
    bar.style.height = `${(100 * (trend[Math.floor((index * (trend.length - 1)) / (count - 1))] - least)) / range}%`;
    return bar;
  });
  const words = steady ? 'Grew in every interval' : 'Grew in some intervals';
  const chart = dress(make('span', steady ? 'trend steady' : 'trend', ...bars), {role: 'img', 'aria-label': words});
  const growths = trend.slice(1, MOST_TREND_BARS).map(speller('bytes', true));
  chart.title = `${words}: ${growths.join(', ')}${trend.length > MOST_TREND_BARS ? ', …' : ''}`;
  return make('div', 'trend-cell', chart, make('small', '', steady ? 'steady' : 'uneven'));
}

/**
 * Where a file is installed says little, so that shows only on hovering.
 * @param {string} before
 * @param {string} place
 * @param {string} [after]
 */
function leakPlace(before, place, after = '') {
  const brief = place.length > LONGEST_PLACE ? place.replace(/^.+(\/[^/]+\/[^/]+)$/, '…$1') : place;
  const element = make('span', '', before, brief, after);
  element.title = visible(place);
  return element;
}

/** @param {Leak} leak */
function classCell({count, name, defined}) {
  const place = defined && make('div', 'clue', leakPlace('', defined));
  return make('div', 'leak-class', count === 0 && 'a larger ', make('b', '', wrappable(name)), place);
}

/** @param {LeakPath} route */
function leakPath({path, fullPath, holder}) {
  const code = make('code', 'path', path);
  if (fullPath) code.title = visible(fullPath);
  return [code, holder && make('span', 'holder', leakPlace(' in ', holder))];
}

/**
 * @param {Heap} heap
 * @param {Leak} leak
 */
function holdersCell({objects}, leak) {
  const {also, vanished} = leak;
  /** @param {LeakPath} other */
  const otherHolder = (other) => {
    const [path, place] = leakPath(other);
    const {object} = other;
    return [object === undefined ? path : button('link inline', path, () => openObject(objects[object])), place];
  };
  return make(
    'div',
    '',
    ...leakPath(leak),
    ...also.rows.map((other) => make('div', 'clue', 'also kept by ', ...otherHolder(other))),
    also.omitted > 0 && make('div', 'clue', `and by ${spellCount(also.omitted)} more`),
    vanished &&
      make('div', 'clue', `may be a move: ${spellBytes(vanished.bytes)} vanished from `, ...leakPath(vanished)),
  );
}

/**
 * @param {string} before
 * @param {SiteShare} site
 */
function leakSite(before, {place, share}) {
  return leakPlace(before, place, share < 0.9 ? ` (${Math.round(100 * share)}%)` : '');
}

/**
 * Callers are left out where one file both made the objects and holds them, since the leak is in that file.
 * @param {Leak} leak
 */
function sitesCell({sites, holder}) {
  /** @param {string} place */
  const fileOf = (place) => place.replace(/:\d+$/, '');
  const lines = sites.flatMap((site) => [
    make('div', '', leakSite('', site)),
    ...(holder && fileOf(holder) === fileOf(site.place) ? [] : site.callers).map((caller) =>
      make('div', 'clue', leakSite('called from ', caller)),
    ),
  ]);
  return make('div', '', ...lines);
}

/** @param {Balance} balance */
function balanceNote({growth, leaked, moved, freed, garbage}) {
  const spell = speller('bytes', true);
  return note(
    `${spell(growth)} = ${spellBytes(leaked)} in these rows + ${spellBytes(moved)} moved`,
    ` − ${spellBytes(freed)} freed or moved away`,
    garbage !== 0 && `. That leaves out ${spell(garbage)} of garbage that waits for the collector.`,
  );
}

/**
 * @param {Heap} heap
 * @param {List<Leak>} leaks
 */
export function leaksView(heap, leaks) {
  const balance = heap.data.balance ? balanceNote(heap.data.balance) : '';
  if (!leaks.rows.length) return make('section', 'pane empty', note('Nothing grew.'), balance);
  const isSeries = !!leaks.rows[0].trend;
  /** @type {Column<Leak>} */
  const trend = {title: 'Trend', kind: 'number', key: (row) => Number(row.steady), cell: trendChart};
  /** @param {Leak} row */
  const pathsOf = (row) => [row, ...row.also.rows].flatMap(({fullPath, path, holder}) => [path, holder, fullPath]);
  /** @param {Leak} row */
  const placesOf = (row) => row.sites.flatMap((site) => [site, ...site.callers]).map(({place}) => place);
  /** @type {Column<Leak>[]} */
  const columns = [
    ...(isSeries ? [trend] : []),
    ...growthColumns(leaks.rows),
    textColumn('Class', (row) => row.name, classCell),
    textColumn('Held by', (row) => pathsOf(row).join(' '), (row) => holdersCell(heap, row)),
  ];
  if (leaks.rows.some(({sites}) => sites.length))
    columns.push(textColumn('Allocated at', (row) => placesOf(row).join(' '), sitesCell));
  const view = new Table({
    label: 'Leaks',
    columns,
    ...filtered('leak', 'leaks', leaks),
    keyOf: (row) => String(leaks.rows.indexOf(row)),
    onOpen: (row) => openObject(heap.objects[row.object]),
  }).searchable();
  view.classList.add('leaks');
  view.firstElementChild?.append(balance);
  if (isSeries && !leaks.rows[0].steady) view.firstElementChild?.append(note('Nothing grew in every interval.'));
  return view;
}

/**
 * @param {Heap} heap
 * @param {List<Amounts>} growth
 */
export function growthView({data}, growth) {
  /**
   * For a class that the table of classes lacks, its filter says so.
   * @param {Amounts} row
   */
  const onOpen = ({name}) => {
    const isListed = data.classes.rows.some((row) => row.name === name);
    goToDetails({tab: 'classes', class: name, 'class.filter': isListed ? '' : name});
  };
  return new Table({
    label: 'Classes',
    columns: [...growthColumns(growth.rows), nameColumn('Class')],
    ...filtered('growth', 'classes', growth),
    keyOf: ({name}) => name,
    onOpen,
  }).searchable();
}

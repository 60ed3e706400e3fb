// Source lines with their cost, and the table of the costliest.

import {dress, make, note} from '../common/dom.js';
import {shareColumn, Table, tableWithDetails} from '../common/table.js';
import {spellShare} from '../common/units.js';
import {functionColumn} from './columns.js';
import {placeOf} from './profile.js';
/** @import {Callable} from './profile.js' */
/** @import {LineRow, Scope} from './scope.js' */
/** @import {Session} from './session.js' */

const KEYWORDS =
  'and|break|do|else|elseif|end|false|for|function|goto|if|in|local|nil|not|or|repeat|return|then|true|until|while';
const TOKENS = new RegExp(String.raw`(--.*)|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\b\d[\w.]*)|\b(${KEYWORDS})\b`);
const TOKEN_CLASSES = ['', 'comment', 'literal', 'keyword'];
const MOST_LISTED = 1500;

/**
 * Goes by one line alone, so the inside of a long string or comment is coloured as code.
 * @param {string} text
 */
function highlighted(text) {
  const pieces = text
    .split(TOKENS)
    .map((piece, index) => (piece && index % 4 ? make('span', TOKEN_CLASSES[index % 4], piece) : piece));
  return make('code', '', ...pieces);
}

/**
 * @param {Scope} scope
 * @param {[number, string][]} lines
 * @param {Map<number, number>} costs
 * @param {number | undefined} marked
 */
function listing(scope, lines, costs, marked) {
  const hottest = [...costs.values()].reduce((most, cost) => Math.max(most, Math.abs(cost)), 0);
  const element = make('div', 'listing');
  lines.forEach(([number, text], index) => {
    const cost = costs.get(number) ?? 0;
    const tone = !cost ? '' : !scope.signed ? 'hot' : cost > 0 ? 'hot grew' : 'hot shrank';
    const row = make(
      'div',
      `line ${tone}`,
      make('span', 'cost', cost !== 0 && scope.spell(cost)),
      make('small', '', cost !== 0 && spellShare(cost, scope.whole)),
      make('span', 'number', String(number)),
      highlighted(text),
    );
    row.style.setProperty('--heat', (Math.abs(cost) / (hottest || 1)).toFixed(2));
    if (index && lines[index - 1][0] + 1 !== number) element.append(make('div', 'skip', '⋯'));
    element.append(number === marked ? dress(row, {'aria-current': true}) : row);
  });
  return element;
}

/**
 * A function's source, or failing that its costly lines by number.
 * @param {Scope} scope
 * @param {LineRow[]} allLines
 * @param {Callable} callable
 * @param {number} [marked] A line to point out.
 */
export function functionSource(scope, allLines, callable, marked) {
  const own = allLines.filter((row) => row.callable === callable);
  const costs = new Map(own.map(({line, self}) => [line, self]));
  const last = own.reduce((most, {line}) => Math.max(most, line), 0);
  /** @param {number} number */
  const isNear = (number) => [-3, -2, -1, 0, 1, 2, 3].some((step) => costs.has(number + step));
  /** @param {number} number */
  const belongs = (number) =>
    number >= callable.line &&
    (number <= callable.lastLine || ((!callable.line || last > callable.lastLine) && isNear(number)));
  const lines = [...(scope.profile.files.get(callable.source) ?? [])].filter(([number]) => belongs(number));
  if (lines.length) {
    const middle = lines.findIndex(([number]) => number === (marked ?? own[0]?.line));
    const first = Math.max(0, middle - MOST_LISTED / 2);
    return listing(scope, lines.slice(first, first + MOST_LISTED), costs, marked);
  }
  const columns = [shareColumn('Self', (/** @type {LineRow} */ row) => row.self, scope), functionColumn('Line')];
  const reason = scope.profile.files.has(callable.source)
    ? 'No line of it is in this page.'
    : 'The source is not in this page: it could not be read, has changed, or did not fit.';
  return make(
    'div',
    '',
    note(reason),
    own.length > 0 && new Table({label: 'Its lines', columns, rows: own, step: 10}).element,
  );
}

/** @param {Session} session */
export function sourceView({scope}) {
  const rows = scope.lines();
  const columns = [shareColumn('Self', (/** @type {LineRow} */ row) => row.self, scope), functionColumn('Line')];
  const omitted = scope.isWhole ? scope.profile.data.lines.omitted : 0;
  return tableWithDetails({label: 'Lines', columns, rows, omitted, layout: 'wide-details'}, ({callable, line}) => {
    const source = functionSource(scope, rows, callable, line);
    queueMicrotask(() =>
      source.querySelector('.line[aria-current]')?.scrollIntoView({block: 'center', inline: 'start'}),
    );
    return [
      make('div', 'subject', make('h2', '', callable.name), make('span', '', placeOf(callable, callable.line))),
      source,
      note("A line's cost includes the C functions and the collector that it called."),
    ];
  });
}

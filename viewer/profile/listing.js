// A function's source, with the cost of each line.

import {dress, make, note} from '../common/dom.js';
import {Table} from '../common/table.js';
import {shareColumn} from '../common/table_columns.js';
import {functionColumn} from './columns.js';
import {isNoisyLine} from './noise.js';
import {isRemoved} from './profile.js';
/** @import {Callable} from './profile.js' */
/** @import {LineRow, Scope} from './scope.js' */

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
 * @param {Callable} callable
 * @param {[number, string][]} lines
 * @param {Map<number, number>} costs
 * @param {number | undefined} marked
 */
function listing(scope, callable, lines, costs, marked) {
  const hottest = [...costs.values()].reduce((most, cost) => Math.max(most, Math.abs(cost)), 0);
  const element = make('div', 'listing');
  lines.forEach(([number, text], index) => {
    const cost = costs.get(number) ?? 0;
    const isNoise = isNoisyLine(scope, {callable, line: number});
    const tone = !cost ? '' : !scope.signed ? 'hot' : cost > 0 ? 'hot grew' : 'hot shrank';
    const row = make(
      'div',
      `line ${isNoise ? 'noise' : tone}`,
      make('span', 'cost', cost !== 0 && scope.spell(cost)),
      make('small', '', cost !== 0 && (isNoise ? 'noise' : scope.share(cost, scope.whole))),
      make('span', 'number', String(number)),
      highlighted(text),
    );
    row.style.setProperty('--heat', (Math.abs(cost) / (hottest || 1)).toFixed(2));
    if (index && lines[index - 1][0] + 1 !== number) element.append(make('div', 'skip', '⋯'));
    element.append(number === marked ? dress(row, {'aria-current': true}) : row);
  });
  return element;
}

/** @param {Scope} scope */
export function lineColumns(scope) {
  /** @param {LineRow} row */
  const isNoise = (row) => isNoisyLine(scope, row);
  return [shareColumn('Self', (row) => row.self, scope, isNoise), functionColumn('Line')];
}

/**
 * The lines of the source that belong to a function, as far as the page has them.
 * @param {Scope} scope
 * @param {Callable} callable
 * @param {number[]} costly
 */
function textOf({profile}, callable, costly) {
  const wanted = new Set(costly);
  const last = costly.reduce((most, line) => Math.max(most, line), 0);
  /** @param {number} number */
  const isNear = (number) => [-3, -2, -1, 0, 1, 2, 3].some((step) => wanted.has(number + step));
  /** @param {number} number */
  const belongs = (number) =>
    number >= callable.line &&
    (number <= callable.lastLine || ((!callable.line || last > callable.lastLine) && isNear(number)));
  return [...(profile.files.get(callable.source) ?? [])].filter(([number]) => belongs(number));
}

/**
 * @param {Scope} scope
 * @param {Callable} callable
 */
function whyNoSource({profile}, callable) {
  if (isRemoved(callable.line)) return 'This function was removed, so it has no source in the new code.';
  return profile.files.has(callable.source)
    ? 'No line of it is in this page.'
    : 'The source is not in this page: it could not be read, has changed, or did not fit.';
}

/**
 * A function's source, or failing that its costly lines by number. Removed lines are listed apart.
 * @param {Scope} scope
 * @param {LineRow[]} allLines
 * @param {Callable} callable
 * @param {number} [marked] A line to point out.
 */
export function functionSource(scope, allLines, callable, marked) {
  const own = allLines.filter((row) => row.callable === callable);
  /**
   * @param {string} label
   * @param {LineRow[]} rows
   */
  const table = (label, rows) =>
    rows.length > 0 && new Table({label, columns: lineColumns(scope), rows, step: 10}).element;
  const costs = new Map(own.flatMap(({line, self}) => (isRemoved(line) ? [] : [[line, self]])));
  const anchors = marked && !isRemoved(marked) ? [marked, ...costs.keys()] : [...costs.keys()];
  const lines = isRemoved(callable.line) ? [] : textOf(scope, callable, anchors);
  if (!lines.length) return make('div', '', note(whyNoSource(scope, callable)), table('Its lines', own));
  const first = Math.max(0, lines.findIndex(([number]) => number === anchors[0]) - MOST_LISTED / 2);
  const removed = table('Removed lines', own.filter(({line}) => isRemoved(line)));
  return make(
    'div',
    '',
    removed,
    removed && note('Removed lines have the numbers of the base. The source below is the new one.'),
    listing(scope, callable, lines.slice(first, first + MOST_LISTED), costs, marked),
  );
}

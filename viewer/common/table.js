// Sortable tables. Only the first rows become elements until more are asked for.

import {button, dress, fill, make, note, onKeys, searchBox} from './dom.js';
import {spellCount, spellShare} from './units.js';
/** @import {Content} from './dom.js' */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {'text' | 'number' | 'share'} kind
 * @property {(row: Row) => number | string} key What it is sorted and searched by.
 * @property {(row: Row) => Content} cell
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} label
 * @property {Column<Row>[]} columns
 * @property {Row[]} rows
 * @property {number} [omitted] How many rows the page has no room for.
 * @property {number} [sorted] The column that the rows come sorted by, or -1.
 * @property {Row} [chosen]
 * @property {(row: Row) => void} [onChoose]
 * @property {boolean} [follows] Whether an arrow key chooses too.
 * @property {string} [layout] A class that divides the width between the table and its details.
 * @property {number} [step] How many rows to add at a time.
 */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} key
 * @param {(row: Row) => Content} cell
 * @returns {Column<Row>}
 */
export function textColumn(title, key, cell = key) {
  return {title, kind: 'text', key, cell};
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} key
 * @param {(value: number) => string} spell
 * @returns {Column<Row>}
 */
export function numberColumn(title, key, spell) {
  return {title, kind: 'number', key, cell: (row) => spell(key(row))};
}

/**
 * An amount, with its share as a figure and as a bar.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} key
 * @param {{spell: (value: number) => string, whole: number, signed?: boolean}} scale
 * @returns {Column<Row>}
 */
export function shareColumn(title, key, {spell, whole, signed}) {
  /** @param {number} value */
  const meter = (value) => {
    const tone = !signed ? '' : value > 0 ? 'grew' : 'shrank';
    const element = make(
      'div',
      `meter ${tone}`,
      make('span', '', spell(value)),
      make('small', '', spellShare(value, whole)),
    );
    element.style.setProperty('--part', spellShare(Math.abs(value), whole));
    return element;
  };
  return {title, kind: 'share', key, cell: (row) => meter(key(row))};
}

/** @template Row */
export class Table {
  /** @param {TableOptions<Row>} options */
  constructor(options) {
    this.options = options;
    this.rows = options.rows.slice();
    this.matching = this.rows;
    this.chosen = options.chosen;
    this.sorted = options.sorted ?? 0;
    this.descending = true;
    this.query = '';
    this.step = options.step ?? 200;
    this.limit = this.step;
    this.headings = options.columns.map(({title, kind}, index) =>
      make(
        'th',
        kind,
        button('', title, () => this.sort(index)),
      ),
    );
    this.body = make('tbody', '');
    this.footer = make('div', 'more');
    const table = make(
      'table',
      options.onChoose ? 'choosable' : '',
      make('thead', '', make('tr', '', ...this.headings)),
      this.body,
    );
    this.element = make('div', 'table', dress(table, {'aria-label': options.label}), this.footer);
    this.render();
  }

  /** @param {number} column */
  sort(column) {
    const {key, kind} = this.options.columns[column];
    this.descending = column === this.sorted ? !this.descending : kind !== 'text';
    this.sorted = column;
    const sign = this.descending ? -1 : 1;
    const keyed = this.rows.map((row) => ({row, key: key(row)}));
    keyed.sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0));
    this.rows = keyed.map(({row}) => row);
    this.render();
  }

  /**
   * The table in a pane of its own, under a box that filters it.
   * @param {...Content} controls
   */
  searchable(...controls) {
    const search = searchBox(`Filter ${this.options.label.toLowerCase()}`, '', (query) => {
      this.query = query.toLowerCase();
      this.render();
    });
    return make('section', 'pane', make('div', 'toolbar', ...controls, search), make('div', 'scroller', this.element));
  }

  render() {
    const {columns, omitted} = this.options;
    const texts = columns.filter(({kind}) => kind === 'text');
    /** @param {Row} row */
    const matches = (row) => texts.some(({key}) => String(key(row)).toLowerCase().includes(this.query));
    this.matching = this.query ? this.rows.filter(matches) : this.rows;
    this.headings.forEach((heading, index) =>
      dress(heading, {'aria-sort': index !== this.sorted ? 'none' : this.descending ? 'descending' : 'ascending'}),
    );
    const shown = this.matching.slice(0, this.limit);
    const stop = Math.max(0, this.chosen ? shown.indexOf(this.chosen) : 0);
    fill(
      this.body,
      shown.map((row, index) => this.renderRow(row, index, index === stop)),
    );
    const left = this.matching.length - shown.length;
    fill(this.footer, [
      !shown.length && note('None.'),
      left > 0 && button('link', `Show more (${spellCount(left)} left)`, () => this.extend()),
      !!omitted && note(`${spellCount(omitted)} smaller ones are left out.`),
    ]);
  }

  extend() {
    const first = this.limit;
    this.limit += Math.max(this.step, 200);
    this.render();
    this.focus(first);
  }

  /**
   * @param {Row} row
   * @param {number} index
   * @param {boolean} isTabStop
   */
  renderRow(row, index, isTabStop) {
    const element = make('tr', '', ...this.options.columns.map(({kind, cell}) => make('td', kind, cell(row))));
    if (!this.options.onChoose) return element;
    dress(element, {tabindex: isTabStop ? 0 : -1, 'aria-current': row === this.chosen});
    element.addEventListener('click', () => this.choose(index));
    onKeys(element, {
      Enter: () => this.choose(index),
      ArrowDown: () => this.move(index + 1),
      ArrowUp: () => this.move(index - 1),
      Home: () => this.move(0),
      End: () => this.move(this.body.rows.length - 1),
    });
    return element;
  }

  /** @param {number} index */
  focus(index) {
    if (!this.options.onChoose) return;
    for (const row of this.body.querySelectorAll('[tabindex="0"]')) dress(row, {tabindex: -1});
    dress(this.body.rows[index], {tabindex: 0}).focus();
  }

  /** @param {number} index */
  move(index) {
    if (!this.body.rows[index]) return;
    if (this.options.follows) this.choose(index);
    else this.focus(index);
  }

  /** @param {number} index */
  choose(index) {
    this.focus(index);
    this.mark(this.matching[index]);
    this.options.onChoose?.(this.matching[index]);
  }

  /** @param {Row | undefined} chosen */
  mark(chosen) {
    this.chosen = chosen;
    [...this.body.rows].forEach((row, index) => dress(row, {'aria-current': this.matching[index] === chosen}));
  }
}

/**
 * A table beside the details of its chosen row.
 * @template Row
 * @param {TableOptions<Row>} options
 * @param {(row: Row, choose: (other: Row) => void) => Content[]} describe
 */
export function tableWithDetails(options, describe) {
  const details = dress(make('aside', 'pane details'), {tabindex: 0, 'aria-label': 'Details'});
  /** @param {Row} row */
  const show = (row) => {
    const hadFocus = details.contains(document.activeElement);
    table.mark(row);
    options.onChoose?.(row);
    fill(details, describe(row, show));
    details.scrollTop = 0;
    if (hadFocus) details.focus();
  };
  const chosen = options.chosen ?? options.rows[0];
  const table = new Table({...options, chosen, onChoose: show, follows: true});
  if (chosen) show(chosen);
  return make('div', `split ${options.layout ?? ''}`, table.searchable(), details);
}

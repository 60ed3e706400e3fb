// Sortable tables. Only the first rows become elements until more are asked for.

import {goTo, pushAddress, readAddress, replaceAddress} from './address.js';
import {button, dress, fill, make, note, onKeys, searchBox} from './dom.js';
import {keepingFocus, keepPlace, reveal} from './redraw.js';
import {RowOrder} from './row_order.js';
import {spellCount} from './units.js';
/** @import {Changes} from './address.js' */
/** @import {Content} from './dom.js' */
/** @import {Column} from './table_columns.js' */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} label
 * @property {Column<Row>[]} columns
 * @property {Row[]} rows
 * @property {number} [omitted] How many rows the page has no room for.
 * @property {string} [empty] Says why there are no rows.
 * @property {number} [sorted] The column that the rows come sorted by, or -1.
 * @property {string} [name] The address then keeps NAME.filter and NAME.sort, and with `keyOf` the chosen row as NAME.
 * @property {string} [filterName] In place of NAME.filter, for tables that share a filter.
 * @property {(row: Row) => string} [keyOf] Tells a row from the others, whatever their order.
 * @property {(key: string) => Row | undefined} [rowOf] Stands in for a chosen row that is not among `rows`.
 * @property {Row} [chosen] Unless the address names one.
 * @property {(row: Row) => void} [onChoose]
 * @property {() => void} [onPick] Follows `onChoose` at a click or Enter, but not at an arrow key.
 * @property {(row: Row) => void} [onOpen] Leads elsewhere, at a click or Enter. Back finds the row chosen.
 * @property {(query: string, found: number) => Content} [leftOut] Says what a filter could not look in.
 * @property {boolean} [follows] Whether an arrow key chooses too.
 * @property {string} [layout] A class that divides the width between the table and its details.
 * @property {number} [step] How many rows to add at a time.
 */

/** @template Row */
export class Table {
  /** @param {TableOptions<Row>} options */
  constructor(options) {
    const {name, keyOf, rowOf, rows, columns} = options;
    this.options = options;
    this.isChoosable = Boolean(options.onChoose ?? options.onOpen);
    this.order = new RowOrder(options);
    /** @type {Row[]} */
    this.shown = [];
    const key = name && keyOf && readAddress(name);
    this.chosen = (key ? (rows.find((row) => keyOf(row) === key) ?? rowOf?.(key)) : undefined) ?? options.chosen;
    /** The chosen row, if it is to be shown even where the filter or the limit would hide it. */
    this.pinned = this.chosen;
    /** The key of the row that the reader chose, as opposed to one that is marked by default. */
    this.choice = this.chosen && keyOf?.(this.chosen);
    this.step = options.step ?? 200;
    this.limit = this.step;
    this.headings = columns.map(({title, kind}, index) =>
      make(
        'th',
        kind,
        button('', title, () => this.sort(index)),
      ),
    );
    this.body = make('tbody', '');
    this.footer = make('div', 'more');
    const head = make('thead', '', make('tr', '', ...this.headings));
    const table = make('table', this.isChoosable ? 'choosable' : '', head, this.body);
    this.element = make('div', 'table', dress(table, {'aria-label': options.label}), this.footer);
    keepPlace(this.element, {
      subject: () => [options.label, this.order.column, this.order.descending, this.order.query, this.choice],
      scroller: () => (this.element.matches('.scroller > *') ? this.element.parentElement : undefined),
      rows: () => this.limit,
      extend: (limit) => {
        if (limit <= this.limit) return;
        this.limit = limit;
        this.renderKeepingFocus();
      },
    });
    this.render();
    queueMicrotask(() => this.scrollToChosen());
  }

  /** @param {number} column */
  sort(column) {
    this.order.sort(column);
    this.render();
  }

  /**
   * The table in a pane of its own, under a box that filters it.
   * @param {...Content} controls
   */
  searchable(...controls) {
    const search = searchBox(`Filter ${this.options.label.toLowerCase()}`, this.order.query, (query) => {
      this.order.filter(query);
      this.pinned = undefined;
      this.render();
    });
    onKeys(search, {Enter: () => this.move(0), ArrowDown: () => this.move(0)});
    return make('section', 'pane', make('div', 'toolbar', ...controls, search), make('div', 'scroller', this.element));
  }

  render() {
    const {rows, omitted, leftOut, empty} = this.options;
    const query = this.order.query.toLowerCase();
    const matching = this.order.matching();
    this.headings.forEach((heading, index) => dress(heading, {'aria-sort': this.order.ariaSort(index)}));
    this.shown = matching.slice(0, this.limit);
    const left = matching.length - this.shown.length;
    const apart = this.pinned && !this.shown.includes(this.pinned) && rows.includes(this.pinned) && this.pinned;
    if (apart) this.shown.push(apart);
    const stop = Math.max(0, this.chosen ? this.shown.indexOf(this.chosen) : 0);
    fill(
      this.body,
      this.shown.map((row, index) => this.renderRow(row, index, index === stop)),
    );
    if (apart) this.body.lastElementChild?.classList.add('apart');
    const unsearched = query ? ', and the filter cannot look in them' : '';
    fill(this.footer, [
      !matching.length && note(query && rows.length ? 'No match.' : empty || 'None.'),
      apart && !this.order.matching([apart]).length && note('The chosen row is shown despite the filter.'),
      left > 0 && button('link', `Show more (${spellCount(left)} left)`, () => this.extend()),
      query && leftOut
        ? note(leftOut(query, matching.length))
        : !!omitted &&
          note(`${spellCount(omitted)} smaller ${omitted === 1 ? 'one is' : 'ones are'} left out${unsearched}.`),
    ]);
  }

  renderKeepingFocus() {
    keepingFocus(this.element, () => this.render(), () => this.headings[0].querySelector('button'));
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
    onKeys(element, {
      ArrowDown: () => this.move(index + 1),
      ArrowUp: () => this.move(index - 1),
      Home: () => this.move(0),
      End: () => this.move(this.shown.length - 1),
    });
    if (!this.isChoosable) return element;
    dress(element, {tabindex: isTabStop ? 0 : -1, 'aria-current': row === this.chosen});
    const activate = () => {
      const {onOpen, onPick} = this.options;
      this.focus(index);
      this.choose(row, onOpen ? replaceAddress : pushAddress);
      onPick?.();
      onOpen?.(row);
    };
    // A button in a cell has an action of its own.
    element.addEventListener('click', ({target}) => {
      if (!(target instanceof Element && target.closest('button'))) activate();
    });
    onKeys(element, {Enter: activate});
    return element;
  }

  /** @param {number} index */
  makeTabStop(index) {
    for (const row of this.body.querySelectorAll('tr[tabindex="0"]')) dress(row, {tabindex: -1});
    return dress(this.body.rows[index], {tabindex: 0});
  }

  /** @param {number} index */
  focus(index) {
    this.makeTabStop(index).focus();
  }

  /** @param {number} index */
  move(index) {
    if (!this.body.rows[index]) return;
    this.focus(index);
    if (this.options.follows) this.choose(this.shown[index], replaceAddress);
  }

  /**
   * @param {Row} row
   * @param {(changes: Changes) => void} remember
   */
  choose(row, remember) {
    const {name, keyOf, onChoose} = this.options;
    this.choice = keyOf?.(row);
    if (name && keyOf) remember({[name]: this.choice});
    this.mark(row);
    onChoose?.(row);
  }

  /**
   * Shows a row as the chosen one, and brings it into view.
   * @param {Row | undefined} chosen
   */
  mark(chosen) {
    this.chosen = chosen;
    if (chosen && !this.shown.includes(chosen)) {
      this.pinned = chosen;
      this.renderKeepingFocus();
    }
    [...this.body.rows].forEach((row, index) => dress(row, {'aria-current': this.shown[index] === chosen}));
    this.scrollToChosen();
  }

  /** Moves only the table's own pane, since in a narrow window the page may be showing another. */
  scrollToChosen() {
    const index = this.chosen ? this.shown.indexOf(this.chosen) : -1;
    if (index < 0 || !this.isChoosable) return;
    const row = this.makeTabStop(index).getBoundingClientRect();
    const scroller = this.element.closest('.scroller');
    const pane = scroller?.getBoundingClientRect();
    if (scroller && pane && (row.top < pane.top + this.headings[0].offsetHeight - 1 || row.bottom > pane.bottom + 1))
      scroller.scrollTop += row.top - pane.top - pane.height / 2;
  }
}

/**
 * A table beside the details of its chosen row. `choose` takes a step that Back undoes.
 * Until the reader chooses, it shows the first row, which stays out of the address and so out of other tabs.
 * @template Row
 * @param {TableOptions<Row>} options
 * @param {(row: Row, choose: (other: Row) => void) => Content[]} describe
 */
export function tableWithDetails(options, describe) {
  const details = dress(make('aside', 'pane details'), {tabindex: 0, 'aria-label': 'Details'});
  /** @param {Row} row */
  const show = (row) => {
    const contents = describe(row, (other) => {
      table.choose(other, pushAddress);
      reveal(details);
    });
    keepingFocus(details, () => fill(details, contents), () => details);
    details.scrollTop = 0;
  };
  /** @param {Row} row */
  const onChoose = (row) => {
    options.onChoose?.(row);
    show(row);
  };
  const table = new Table({...options, onChoose, onPick: () => reveal(details), follows: true});
  keepPlace(details, {subject: () => ['Details', table.chosen && options.keyOf?.(table.chosen)]});
  const [first] = table.shown;
  if (table.chosen) {
    table.choose(table.chosen, replaceAddress);
  } else if (first) {
    table.mark(first);
    show(first);
  }
  return make('div', `split ${options.layout ?? ''}`, table.searchable(), details);
}

/**
 * Goes to a tab that has a table with details, and brings the details into view.
 * @param {Changes} changes
 */
export function goToDetails(changes) {
  goTo(changes);
  reveal(document.querySelector('main aside.details'));
}

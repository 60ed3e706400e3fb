// A zoomable chart of nested boxes, outermost on top. Boxes are asked for only as they are drawn,
// a band of rows at a time, so a tree of any width or depth costs about the same.

import {pushAddress, readAddress, replaceAddress} from './address.js';
import {BoxRows} from './box_rows.js';
import {BoxSearch, childrenOf} from './box_search.js';
import {button, dress, escapeButton, fill, make, note, onKeys, searchBox} from './dom.js';
import {keepingFocus, keepPlace, onResize} from './redraw.js';
import {hideTooltip, showTooltip} from './tooltip.js';
/** @import {Placed} from './box_rows.js' */
/** @import {Content} from './dom.js' */

/**
 * @typedef {object} Box
 * @property {number | string} key Tells it from its siblings, whatever the metric. Has no comma.
 * @property {string} label
 * @property {(room: number) => string} [shorten] A label for so many characters.
 * @property {string} amount
 * @property {boolean} [isTall] Whether the amount has a line of its own.
 * @property {string} words What a search looks in, in lower case.
 * @property {number} weight
 * @property {string} tone A class that colours it.
 * @property {number} shade From 0 to 1: which of that tone's colours.
 * @property {() => Box[]} children Heaviest first.
 * @property {(query: string) => number} [matchesBelow] Their weight. Without it, a search asks for every box.
 * @property {() => Content[]} describe
 * @property {() => void} [open] Shows more about it elsewhere.
 */

export class Icicle {
  /**
   * @param {string} label
   * @param {Box} root
   * @param {string} name The address keeps NAME.zoom and NAME.search.
   * @param {(query: string) => string} summarise Says how much a search matches, and what it could not look in.
   * @param {Content[]} controls
   * @param {Content} legend
   */
  constructor(label, root, name, summarise, controls, legend) {
    this.name = name;
    this.summarise = summarise;
    this.trail = [root];
    const keys = readAddress(`${this.name}.zoom`)?.split(',') ?? [];
    for (const key of keys) {
      const next = childrenOf(this.trail[this.trail.length - 1]).find((child) => String(child.key) === key);
      if (!next) break;
      this.trail.push(next);
    }
    // The address stays as it is, so the zoom comes back with the metric or the filter that has the box.
    this.isAstray = this.trail.length <= keys.length;
    const query = readAddress(`${this.name}.search`) ?? '';
    this.finder = new BoxSearch(query);
    this.drawn = new BoxRows(this.trail, this.finder);
    // Firefox would make what scrolls a tab stop of its own.
    this.chart = dress(make('div', 'icicle scroller'), {role: 'tree', 'aria-label': label, tabindex: -1});
    this.chart.classList.toggle('roomy', !!root.isTall);
    this.status = make('div', 'status');
    this.found = dress(make('span', 'found'), {role: 'status'});
    this.hint = make('span', 'search-hint');
    this.reset = escapeButton('Reset zoom', () => this.zoom([root], true));
    const search = searchBox('Search', query, (typed) => this.search(typed));
    onKeys(search, {Enter: ({shiftKey}) => this.visitMatch(shiftKey ? -1 : 1)});
    const tools = [...controls, search, this.found, this.hint, make('span', 'gap'), legend, this.reset];
    this.element = make('section', 'pane', make('div', 'toolbar', ...tools), this.chart, this.status);
    keepPlace(this.chart, {
      subject: () => [label, this.trail.map(({key}) => key)],
      rows: () => this.drawn.rows.length,
      extend: (rows) => this.deepenTo(rows),
    });
    this.listen();
    this.show();
  }

  listen() {
    this.chart.addEventListener('click', (event) => {
      const placed = this.drawn.at(event.target);
      if (placed) this.zoom(this.drawn.targetOf(placed), true);
    });
    this.chart.addEventListener('pointermove', (event) => {
      const placed = this.drawn.at(event.target);
      if (placed) showTooltip(this.drawn.describe(placed), event.clientX, event.clientY);
      else hideTooltip();
    });
    this.chart.addEventListener('pointerleave', hideTooltip);
    this.chart.addEventListener('scroll', () => {
      if (this.chart.scrollTop + 2 * this.chart.clientHeight > this.chart.scrollHeight) this.deepen();
    });
    /** @param {(at: Placed) => unknown} action */
    const atFocus = (action) => () => {
      const placed = this.drawn.at(document.activeElement);
      if (placed) action(placed);
    };
    /** @param {number} step */
    const sideways = (step) => atFocus((at) => this.moveSideways(at, step));
    onKeys(this.chart, {
      ArrowLeft: sideways(-1),
      ArrowRight: sideways(1),
      ArrowUp: atFocus((at) => this.focus(at.parent)),
      ArrowDown: atFocus((at) => {
        if (at.row + 1 === this.drawn.rows.length) this.deepen();
        this.focus(this.drawn.rows[at.row + 1]?.find((below) => below.parent === at));
      }),
      Enter: atFocus((at) => this.zoom(this.drawn.targetOf(at), true)),
      Backspace: () => this.zoom(this.trail.slice(0, Math.max(1, this.trail.length - 1)), true),
      d: atFocus((at) => at.box.open?.()),
    });
    onResize(this.chart, () => {
      const {scrollTop} = this.chart;
      const depth = this.drawn.rows.length;
      keepingFocus(this.element, () => this.redraw(), () => this.drawn.top.element);
      this.deepenTo(depth);
      this.chart.scrollTop = scrollTop;
    });
  }

  /**
   * From the zoomed box this zooms to its sibling, which is how keys reach boxes that are too narrow to draw.
   * @param {Placed} at
   * @param {number} step
   */
  moveSideways(at, step) {
    const row = this.drawn.rows[at.row];
    if (at !== this.drawn.top || !at.depth) return this.focus(row[row.indexOf(at) + step]);
    const siblings = childrenOf(this.trail[at.depth - 1]);
    const sibling = siblings[siblings.indexOf(at.box) + step];
    if (sibling) this.zoom([...this.trail.slice(0, -1), sibling], true);
  }

  /** @param {number} rows */
  deepenTo(rows) {
    while (this.drawn.rows.length < rows && this.drawn.hasMore) this.deepen();
  }

  deepen() {
    const {drawn} = this;
    const last = drawn.rows[drawn.rows.length - 1];
    keepingFocus(this.chart, () => drawn.addBand(), () => last[0].element);
  }

  /**
   * @param {Box[]} trail From the root to the box that is to fill the width.
   * @param {boolean} takeFocus
   */
  zoom(trail, takeFocus) {
    pushAddress({[`${this.name}.zoom`]: trail.slice(1).map(({key}) => key).join(',')});
    this.trail = trail;
    this.isAstray = false;
    this.redraw();
    if (takeFocus) this.drawn.top.element.focus();
  }

  redraw() {
    hideTooltip();
    this.drawn = new BoxRows(this.trail, this.finder);
    this.show();
  }

  show() {
    const {query} = this.finder;
    fill(this.chart, [
      this.isAstray && note('The box that was zoomed has nothing here. This is the nearest one above it.'),
      this.drawn.element,
      dress(make('div', 'end', this.drawn.more), {role: 'none'}),
    ]);
    this.drawn.more.addEventListener('click', () => this.deepen());
    this.chart.classList.toggle('searching', query !== '');
    this.chart.scrollTop = 0;
    this.reset.disabled = this.trail.length === 1 && !this.isAstray;
    fill(this.found, [query && this.summarise(query)]);
    fill(this.hint, [this.finder.within(this.trail[0]) > 0 && 'Enter goes to the next match']);
    this.select(this.drawn.top);
  }

  /** @param {Placed} placed */
  select(placed) {
    const {box, element, narrow} = placed;
    for (const other of this.chart.querySelectorAll('[tabindex="0"]')) dress(other, {tabindex: -1});
    dress(element, {tabindex: 0, 'aria-label': narrow ? 'Narrow boxes' : `${box.label}, ${box.amount}`});
    const about = make('div', 'about', ...this.drawn.describe(placed));
    fill(this.status, [about, !narrow && box.open && button('', 'Details', box.open)]);
  }

  /** @param {Placed | undefined} placed */
  focus(placed) {
    if (!placed) return;
    this.select(placed);
    placed.element.focus();
  }

  /** @param {string} query */
  search(query) {
    replaceAddress({[`${this.name}.search`]: query});
    this.finder = new BoxSearch(query);
    this.redraw();
  }

  /**
   * The focus stays in the search box, for the next Enter.
   * @param {1 | -1} step
   */
  visitMatch(step) {
    const trail = this.finder.next(this.trail, step);
    if (trail) this.zoom(trail, false);
  }
}

/** @param {[string, string][]} entries Tones and their meanings. */
export function legendOf(entries) {
  return make(
    'span',
    'legend',
    ...entries.map(([tone, meaning]) => make('span', '', make('i', `swatch ${tone}`), meaning)),
  );
}

/**
 * A shade that is the same for the same text.
 * @param {string} text
 */
export function shadeOf(text) {
  let hash = 7;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x9e3779b1) >>> 3;
  return (hash % 101) / 100;
}

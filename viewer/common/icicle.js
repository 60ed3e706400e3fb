// A zoomable chart of nested boxes, outermost on top. Boxes are asked for only as they are drawn,
// a band of rows at a time, so a tree of any width or depth costs about the same.

import {button, dress, fill, make, note, onKeys, searchBox} from './dom.js';
import {hideTooltip, showTooltip} from './tooltip.js';
import {spellMany} from './units.js';
/** @import {Content} from './dom.js' */

/**
 * @typedef {object} Box
 * @property {number} key Tells it from its siblings, whatever the metric.
 * @property {string} label
 * @property {(room: number) => string} [shorten] A label for so many characters.
 * @property {string} amount
 * @property {boolean} [isTall] Whether the amount has a line of its own.
 * @property {string} words What a search looks in, in lower case.
 * @property {number} weight
 * @property {string} tone A class that colours it.
 * @property {number} shade From 0 to 1: which of that tone's colours.
 * @property {() => Box[]} children Heaviest first.
 * @property {() => Content[]} describe
 * @property {() => void} [open] Shows more about it elsewhere.
 */

/**
 * @typedef {object} Placed
 * @property {Box} box
 * @property {HTMLElement} element
 * @property {number} row
 * @property {number} depth
 * @property {number} left A part of the chart's width, as is the next.
 * @property {number} width
 * @property {Placed} [parent]
 */

/** @typedef {{keys: number[], query: string}} Viewpoint Outlives a chart, to be the next one's. */

const NARROWEST_PIXELS = 2;
const CHARACTER_PIXELS = 7.5;
const FEWEST_CHARACTERS = 4;
const BAND_ROWS = 64;
const BAND_BOXES = 4000;
const ANCESTORS_SHOWN = 10;

export class Icicle {
  /**
   * @param {string} label
   * @param {Box} root
   * @param {Viewpoint} viewpoint
   * @param {(query: string) => string} summarise Says how much a search matches.
   * @param {Content[]} controls
   * @param {Content} legend
   */
  constructor(label, root, viewpoint, summarise, controls, legend) {
    this.viewpoint = viewpoint;
    this.summarise = summarise;
    this.trail = [root];
    for (const key of viewpoint.keys) {
      const next = this.zoomed.children().find((child) => child.key === key);
      if (!next) break;
      this.trail.push(next);
    }
    /** @type {Placed[][]} */
    this.rows = [];
    /** @type {WeakMap<EventTarget, Placed>} */
    this.placed = new WeakMap();
    this.bands = make('div', '');
    this.end = make('div', 'end');
    this.chart = dress(make('div', 'icicle scroller', this.bands, this.end), {role: 'tree', 'aria-label': label});
    this.chart.classList.toggle('roomy', !!root.isTall);
    this.status = make('div', 'status');
    this.found = dress(make('span', 'found'), {role: 'status'});
    this.reset = button('', 'Reset zoom', () => this.zoom([root], true));
    const search = searchBox('Search', viewpoint.query, (query) => this.search(query));
    onKeys(search, {Enter: () => this.focusMatch()});
    const toolbar = make('div', 'toolbar', ...controls, search, this.found, make('span', 'gap'), legend, this.reset);
    this.element = make('section', 'pane', toolbar, this.chart, this.status);
    this.listen();
    this.zoom(this.trail, false);
    this.search(viewpoint.query);
  }

  get zoomed() {
    return this.trail[this.trail.length - 1];
  }

  listen() {
    this.chart.addEventListener('click', (event) => {
      const placed = event.target && this.placed.get(event.target);
      if (placed) this.zoomTo(placed);
    });
    this.chart.addEventListener('pointermove', (event) => {
      const placed = event.target && this.placed.get(event.target);
      if (placed) showTooltip(placed.box.describe(), event.clientX, event.clientY);
      else hideTooltip();
    });
    this.chart.addEventListener('pointerleave', hideTooltip);
    this.chart.addEventListener('scroll', () => {
      if (this.chart.scrollTop + 2 * this.chart.clientHeight > this.chart.scrollHeight) this.addBand();
    });
    /** @param {(at: Placed) => unknown} action */
    const atFocus = (action) => () => {
      const placed = document.activeElement && this.placed.get(document.activeElement);
      if (placed) action(placed);
    };
    /** @param {number} step */
    const sideways = (step) => atFocus((at) => this.focus(this.rows[at.row][this.rows[at.row].indexOf(at) + step]));
    onKeys(this.chart, {
      ArrowLeft: sideways(-1),
      ArrowRight: sideways(1),
      ArrowUp: atFocus((at) => this.focus(at.parent)),
      ArrowDown: atFocus((at) => {
        if (at.row + 1 === this.rows.length) this.addBand();
        this.focus(this.rows[at.row + 1]?.find((below) => below.parent === at));
      }),
      Enter: atFocus((at) => this.zoomTo(at)),
      Backspace: () => this.zoom(this.trail.slice(0, Math.max(1, this.trail.length - 1)), true),
      Escape: () => this.zoom(this.trail.slice(0, 1), true),
      d: atFocus((at) => at.box.open?.()),
    });
  }

  /** @param {Placed} placed */
  zoomTo(placed) {
    const below = [];
    for (let at = placed; at.parent && at.depth >= this.trail.length; at = at.parent) below.push(at.box);
    this.zoom(this.trail.slice(0, placed.depth + 1).concat(below.reverse()), true);
  }

  /**
   * @param {Box[]} trail From the root to the box that is to fill the width.
   * @param {boolean} takeFocus
   */
  zoom(trail, takeFocus) {
    hideTooltip();
    this.trail = trail;
    this.viewpoint.keys = trail.slice(1).map((box) => box.key);
    this.reset.disabled = trail.length === 1;
    this.rows = [];
    this.bands.replaceChildren();
    const skipped = Math.max(0, trail.length - 2 - ANCESTORS_SHOWN);
    for (let depth = 0; depth < trail.length; depth += depth ? 1 : 1 + skipped) {
      const placed = this.place(trail[depth], this.rows.at(-1)?.[0], depth, 0, 1);
      placed.element.classList.toggle('above', depth + 1 < trail.length);
      if (skipped && this.rows.length === 1) this.bands.append(note(`⋮ ${spellMany(skipped, 'level')}`));
      this.addRow([placed]);
    }
    const [top] = this.rows[this.rows.length - 1];
    this.addBand();
    this.chart.scrollTop = 0;
    this.select(top);
    if (takeFocus) top.element.focus();
  }

  /**
   * @param {Box} box
   * @param {Placed | undefined} parent
   * @param {number} depth
   * @param {number} left
   * @param {number} width
   * @returns {Placed}
   */
  place(box, parent, depth, left, width) {
    const pixels = width * innerWidth;
    const room = pixels / CHARACTER_PIXELS;
    const hasAmount = room > box.amount.length + (box.isTall ? 0 : box.label.length + 2);
    const label = room >= FEWEST_CHARACTERS && (box.shorten?.(room) ?? box.label);
    const element = make('div', `box ${box.tone}`, label, label && hasAmount && make('small', '', box.amount));
    dress(element, {role: 'treeitem', 'aria-level': depth + 1, tabindex: -1});
    element.classList.toggle('sliver', !label);
    element.classList.toggle('match', this.matches(box));
    element.style.left = `${100 * left}%`;
    element.style.width = `${100 * width}%`;
    element.style.setProperty('--shade', box.shade.toFixed(2));
    const placed = {box, element, row: this.rows.length, depth, left, width, parent};
    this.placed.set(element, placed);
    return placed;
  }

  /** @param {Placed[]} row */
  addRow(row) {
    this.rows.push(row);
    this.bands.append(make('div', 'row', ...row.map(({element}) => element)));
  }

  addBand() {
    const scale = 1 / (this.zoomed.weight || 1);
    this.end.replaceChildren();
    for (let rows = 0, boxes = 0; rows < BAND_ROWS && boxes < BAND_BOXES; rows++) {
      const row = [];
      const hatches = [];
      for (const parent of this.rows[this.rows.length - 1]) {
        let left = parent.left;
        let narrow = 0;
        for (const box of parent.box.children()) {
          const width = box.weight * scale;
          if (width * innerWidth < NARROWEST_PIXELS) {
            narrow += width;
          } else {
            row.push(this.place(box, parent, parent.depth + 1, left, width));
            left += width;
          }
        }
        if (narrow * innerWidth >= NARROWEST_PIXELS) hatches.push(this.hatch(parent, left, narrow));
      }
      if (!row.length && !hatches.length) return;
      this.addRow(row);
      this.bands.lastElementChild?.append(...hatches);
      boxes += row.length;
    }
    this.end.append(button('link', 'Show deeper levels', () => this.addBand()));
  }

  /**
   * Stands for the children that are too narrow to draw.
   * @param {Placed} parent
   * @param {number} left
   * @param {number} width
   */
  hatch(parent, left, width) {
    const element = make('div', 'box folded sliver');
    element.style.left = `${100 * left}%`;
    element.style.width = `${100 * width}%`;
    const describe = () => ['Boxes too narrow to draw at this zoom.'];
    this.placed.set(element, {...parent, box: {...parent.box, describe}});
    element.addEventListener('click', (event) => {
      event.stopPropagation();
      this.zoomTo(parent);
    });
    return element;
  }

  /** @param {Placed} placed */
  select({box, element}) {
    for (const other of this.bands.querySelectorAll('[tabindex="0"]')) dress(other, {tabindex: -1});
    dress(element, {tabindex: 0, 'aria-label': `${box.label}, ${box.amount}`});
    fill(this.status, [make('div', 'about', ...box.describe()), box.open && button('', 'Details', box.open)]);
  }

  /** @param {Placed | undefined} placed */
  focus(placed) {
    if (!placed) return;
    this.select(placed);
    placed.element.focus();
  }

  /** @param {Box} box */
  matches(box) {
    return this.viewpoint.query !== '' && box.words.includes(this.viewpoint.query.toLowerCase());
  }

  /** @param {string} query */
  search(query) {
    this.viewpoint.query = query;
    this.chart.classList.toggle('searching', query !== '');
    for (const {box, element} of this.rows.flat()) element.classList.toggle('match', this.matches(box));
    fill(this.found, [query && this.summarise(query.toLowerCase())]);
  }

  focusMatch() {
    const matching = this.rows.flat().filter(({box}) => this.matches(box));
    this.focus(matching.sort((a, b) => b.width - a.width)[0]);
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

// The rows of a chart at one zoom. The boxes above a match of the search are marked, and so is what hides one.

import {childrenOf} from './box_search.js';
import {dress, make, note} from './dom.js';
import {spellMany} from './units.js';
/** @import {BoxSearch} from './box_search.js' */
/** @import {Box} from './icicle.js' */

/**
 * @typedef {object} Placed
 * @property {Box} box
 * @property {HTMLElement} element
 * @property {number} row
 * @property {number} depth
 * @property {number} left A part of the chart's width, as is the next.
 * @property {number} width
 * @property {Placed} [parent]
 * @property {Box[]} [narrow] For a hatch, the children of `box` that it stands for.
 */

const NARROWEST_PIXELS = 2;
const MARK_PIXELS = 5;
const CHARACTER_PIXELS = 7.5;
const FEWEST_CHARACTERS = 4;
const BAND_ROWS = 64;
const BAND_BOXES = 4000;
const ANCESTORS_SHOWN = 10;

export class BoxRows {
  /**
   * @param {Box[]} trail From the root to the box that fills the width.
   * @param {BoxSearch} finder
   */
  constructor(trail, finder) {
    this.trail = trail;
    this.finder = finder;
    /** @type {Placed[][]} */
    this.rows = [];
    /** @type {WeakMap<EventTarget, Placed>} */
    this.placed = new WeakMap();
    this.element = make('div', '');
    this.more = make('button', 'link', 'Show deeper levels');
    this.addTrail();
    this.top = this.rows[this.rows.length - 1][0];
    this.addBand();
  }

  get hasMore() {
    return !this.more.hidden;
  }

  /** @param {EventTarget | null} element */
  at(element) {
    return element ? this.placed.get(element) : undefined;
  }

  addTrail() {
    const {trail, finder} = this;
    const skipped = Math.max(0, trail.length - 2 - ANCESTORS_SHOWN);
    /** @param {Box} box @param {number} depth */
    const hasOthers = (box, depth) =>
      finder.below(box) > 0 && childrenOf(box).some((child) => child !== trail[depth + 1] && finder.within(child));
    for (let depth = 0; depth < trail.length; depth += depth ? 1 : 1 + skipped) {
      const placed = this.place(trail[depth], this.rows.at(-1)?.[0], depth, 0, 1);
      const isAbove = depth + 1 < trail.length;
      // The root stands for the levels that are skipped too.
      const hides = depth
        ? isAbove && hasOthers(trail[depth], depth)
        : isAbove && trail.slice(0, 1 + skipped).some((box, at) => finder.matches(box) || hasOthers(box, at));
      placed.element.classList.toggle('above', isAbove);
      placed.element.classList.toggle('hides-match', hides);
      if (skipped && this.rows.length === 1) this.element.append(note(`⋮ ${spellMany(skipped, 'level')}`));
      this.addRow([placed]);
    }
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
    const room = (width * innerWidth) / CHARACTER_PIXELS;
    const hasAmount = room > box.amount.length + (box.isTall ? 0 : box.label.length + 2);
    const label = room >= FEWEST_CHARACTERS && (box.shorten?.(room) ?? box.label);
    const element = make('div', `box ${box.tone}`, label, label && hasAmount && make('small', '', box.amount));
    dress(element, {role: 'treeitem', 'aria-level': depth + 1, tabindex: -1});
    element.classList.toggle('sliver', !label);
    element.classList.toggle('match', this.finder.matches(box));
    element.classList.toggle('above-match', this.finder.below(box) > 0);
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
    this.element.append(make('div', 'row', ...row.map(({element}) => element)));
  }

  addBand() {
    if (!this.hasMore) return;
    const scale = 1 / (this.trail[this.trail.length - 1].weight || 1);
    const lastBoxes = () => this.rows[this.rows.length - 1].filter(({narrow}) => !narrow);
    for (const {element} of lastBoxes()) element.classList.remove('hides-match');
    for (let rows = 0, boxes = 0; rows < BAND_ROWS && boxes < BAND_BOXES; rows++) {
      const row = [];
      for (const parent of lastBoxes()) {
        let {left} = parent;
        const narrow = [];
        for (const box of childrenOf(parent.box)) {
          const width = box.weight * scale;
          if (width * innerWidth < NARROWEST_PIXELS) {
            narrow.push(box);
          } else {
            row.push(this.place(box, parent, parent.depth + 1, left, width));
            left += width;
          }
        }
        const hatch = this.hatch(parent, narrow, left, scale);
        if (hatch) row.push(hatch);
      }
      this.more.hidden = !row.length;
      if (!row.length) return;
      this.addRow(row);
      boxes += row.length;
    }
    for (const {box, element} of lastBoxes()) element.classList.toggle('hides-match', this.finder.below(box) > 0);
  }

  /**
   * Stands for the children that are too narrow to draw. One that hides a match is drawn however narrow it is.
   * @param {Placed} parent
   * @param {Box[]} narrow
   * @param {number} left
   * @param {number} scale
   */
  hatch(parent, narrow, left, scale) {
    const width = scale * narrow.reduce((sum, {weight}) => sum + weight, 0);
    const hides = narrow.some((box) => this.finder.within(box));
    if (!hides && width * innerWidth < NARROWEST_PIXELS) return undefined;
    const element = make('div', `box folded sliver${hides ? ' hides-match' : ''}`);
    element.style.left = hides ? `min(${100 * left}%, 100% - ${MARK_PIXELS}px)` : `${100 * left}%`;
    element.style.width = `${100 * width}%`;
    dress(element, {role: 'treeitem', 'aria-level': parent.depth + 2, tabindex: -1});
    const placed = {...parent, element, row: this.rows.length, parent, narrow};
    this.placed.set(element, placed);
    return placed;
  }

  /**
   * The trail that a click zooms to. A hatch leads to the match that it hides, or else to its parent.
   * @param {Placed} placed
   */
  targetOf(placed) {
    const below = [];
    const start = (placed.narrow && placed.parent) || placed;
    for (let at = start; at.parent && at.depth >= this.trail.length; at = at.parent) below.push(at.box);
    const trail = this.trail.slice(0, placed.depth + 1).concat(below.reverse());
    const [lead] = this.finder.leads(placed.narrow ?? []);
    if (lead) return this.finder.descend([...trail, lead]);
    // Zooming to a parent that fills the width already would change nothing.
    return placed.narrow && trail.length === this.trail.length ? [...trail, placed.narrow[0]] : trail;
  }

  /** @param {Placed} placed */
  describe({box, element, narrow}) {
    return [
      ...(narrow ? ['Boxes too narrow to draw at this zoom.'] : box.describe()),
      element.classList.contains('hides-match') && note('It hides a match. Enter in the search box goes to each.'),
    ];
  }
}

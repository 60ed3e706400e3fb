// Finds the boxes of a chart that match a search, whether they are drawn or not.

/** @import {Box} from './icicle.js' */

/** @type {WeakMap<Box, Box[]>} */
const boxChildren = new WeakMap();

/**
 * The same boxes each time, so that they can be told by identity.
 * @param {Box} box
 */
export function childrenOf(box) {
  const children = boxChildren.get(box) ?? box.children();
  boxChildren.set(box, children);
  return children;
}

/** A trail is the boxes from the root down to one. Matches are in preorder, the heaviest branch first. */
export class BoxSearch {
  /** @param {string} query */
  constructor(query) {
    this.query = query.toLowerCase();
    /** @type {Map<Box, number>} */
    this.known = new Map();
  }

  /** @param {Box} box */
  matches(box) {
    return this.query !== '' && box.words.includes(this.query);
  }

  /**
   * The weight of the outermost matches at or below a box.
   * @param {Box} box
   * @returns {number}
   */
  within(box) {
    return this.matches(box) ? box.weight || Number.MIN_VALUE : this.below(box);
  }

  /** @param {Box} top */
  below(top) {
    if (!this.query) return 0;
    const unknown = this.known.has(top) ? [] : [top];
    for (const box of unknown) {
      for (const child of box.matchesBelow ? [] : childrenOf(box)) {
        if (!this.known.has(child) && !this.matches(child)) unknown.push(child);
      }
    }
    for (const box of unknown.reverse()) {
      const weight = box.matchesBelow?.(this.query);
      this.known.set(box, weight ?? childrenOf(box).reduce((sum, child) => sum + this.within(child), 0));
    }
    return this.known.get(top) ?? 0;
  }

  /**
   * @param {Box[]} boxes
   * @returns {Box[]} Those that lead to a match, best first.
   */
  leads(boxes) {
    return boxes.filter((box) => this.within(box)).sort((a, b) => this.within(b) - this.within(a));
  }

  /**
   * Extends a trail to the first match at or below its end, where there must be one.
   * @param {Box[]} trail
   */
  descend(trail) {
    while (!this.matches(trail[trail.length - 1])) trail.push(this.leads(childrenOf(trail[trail.length - 1]))[0]);
    return trail;
  }

  /**
   * Moves a trail to its neighbour among the boxes that lead to a match. The root follows the last one.
   * @param {Box[]} trail
   * @param {1 | -1} step
   * @param {(box: Box) => Box[]} leadsOf
   */
  advance(trail, step, leadsOf) {
    const leads = () => leadsOf(trail[trail.length - 1]);
    /** Leaves the trail's last box for its parent, and gives the sibling on that side of it. */
    const leave = () => {
      const box = /** @type {Box} */ (trail.pop());
      return leads()[leads().indexOf(box) + step];
    };
    if (step > 0) {
      let next = leads()[0];
      while (!next && trail.length > 1) next = leave();
      if (next) trail.push(next);
    } else {
      let next = trail.length > 1 ? leave() : leads().at(-1);
      for (; next; next = leads().at(-1)) trail.push(next);
    }
  }

  /**
   * The match after or before a trail's end, or if that is no match, the first or the last of all.
   * A recursive call is part of the match above it, and so is passed over.
   * @param {Box[]} from
   * @param {1 | -1} step
   */
  next(from, step) {
    const trail = this.matches(from[from.length - 1]) ? from.slice() : [from[0]];
    /** @type {Map<Box, Box[]>} */
    const leads = new Map();
    /** @param {Box} box */
    const leadsOf = (box) => {
      if (!leads.has(box)) leads.set(box, this.below(box) ? this.leads(childrenOf(box)) : []);
      return leads.get(box) ?? [];
    };
    for (let laps = 0; laps < 2; laps += Number(trail.length === 1)) {
      this.advance(trail, step, leadsOf);
      const end = trail[trail.length - 1];
      if (this.matches(end) && trail.find((box, depth) => depth && box.key === end.key) === end) return trail;
    }
    return undefined;
  }
}

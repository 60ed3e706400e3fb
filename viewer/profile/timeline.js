// Unpacks a profile's timeline, and cuts stretches from it.

/** @import {TimelineRecord} from './data.js' */

/**
 * @typedef {{from: number, to: number}} Span Of slices or of frames; `to` is the first that is not in it.
 * @typedef {object} Slice
 * @property {number} index
 * @property {number[]} dropped By metric, what the page has no room for.
 * @property {number[]} sums For each: the number of a place, its time and its samples.
 */

export const SUM_SIZE = 3;

export class Timeline {
  /** @param {TimelineRecord} record */
  constructor({width, samples, slices}) {
    this.width = width;
    this.samples = samples;
    /** @type {number[][]} */
    this.places = [];
    /** @type {Slice[]} */
    this.slices = slices.map((items) => {
      const numbers = items.map((item) => (typeof item === 'number' ? item : this.places.push(item) - 1));
      return {index: numbers[0], dropped: numbers.slice(1, SUM_SIZE), sums: numbers.slice(SUM_SIZE)};
    });
    this.hasDropped = this.slices.some(({dropped}) => dropped[1]);
    this.whole = {from: this.slices[0].index, to: this.slices[this.slices.length - 1].index + 1};
  }

  /** @param {Span} stretch */
  within({from, to}) {
    return this.slices.filter(({index}) => index >= from && index < to);
  }

  /**
   * The start of a slice in seconds, with as many digits as tell it from the next.
   * @param {number} index
   */
  secondsOf(index) {
    const decimals = Math.max(0, 10 - String(this.width).length);
    return ((index * this.width) / 1e9).toFixed(decimals);
  }

  /** @param {Span} stretch */
  spell({from, to}) {
    return `${this.secondsOf(from)} to ${this.secondsOf(to)} s`;
  }

  /**
   * The stretch nearest to two times, unless they make none.
   * @param {string | undefined} first In seconds, as is the next. One that is absent is that end of the timeline.
   * @param {string | undefined} last
   */
  stretchOf(first, last) {
    const [from, to] = [first, last].map((text) => (text ? (Number(text) * 1e9) / this.width : undefined));
    if (!first && !last) return undefined;
    const start = Math.round(from ?? this.whole.from);
    const isOrdered = (from ?? -Infinity) < (to ?? Infinity);
    const end = Math.max(Math.round(to ?? this.whole.to), start + 1);
    return isOrdered ? spanWithin({from: start, to: end}, this.whole) : undefined;
  }
}

/**
 * What two spans have in common, if anything.
 * @param {Span} span
 * @param {Span} whole
 */
export function spanWithin(span, whole) {
  const common = {from: Math.max(span.from, whole.from), to: Math.min(span.to, whole.to)};
  return common.from < common.to ? common : undefined;
}

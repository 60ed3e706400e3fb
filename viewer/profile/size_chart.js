// The chart of the heap's size over time, with its peak marked.

import {dress, figures, make, onKeys} from '../common/dom.js';
import {legendOf} from '../common/icicle.js';
import {hideTooltip, showTooltip} from '../common/tooltip.js';
import {spellBytes, spellTime} from '../common/units.js';
/** @import {ProfileData} from './data.js' */

/** @typedef {{at: number, bytes: number, live: number}} HeapSize */

const SVG = 'http://www.w3.org/2000/svg';
const SIZE_REACH = 4;
const KEY_STEPS = 50;

/**
 * A round distance between rules, for up to five of them.
 * @param {number} most
 */
function ruleStep(most) {
  const power = 10 ** Math.floor(Math.log10(most / 5));
  return Math.max(1, power * ([1, 2, 5].find((factor) => 5 * factor * power >= most) ?? 10));
}

export class SizeChart {
  /** @param {ProfileData} data */
  constructor({heapSizes, duration}) {
    /** @type {HeapSize[]} */
    this.sizes = [];
    for (let at = 0; at < heapSizes.length; at += 3)
      this.sizes.push({at: heapSizes[at], bytes: heapSizes[at + 1], live: heapSizes[at + 2]});
    this.duration = Math.max(duration, 1);
    this.peak = this.sizes.reduce((peak, size) => (size.live > peak.live ? size : peak));
    this.top = this.sizes.reduce((most, {bytes, live}) => Math.max(most, bytes, live), 1);
    this.current = this.peak;
    const picture = document.createElementNS(SVG, 'svg');
    dress(picture, {viewBox: '0 0 1000 1000', preserveAspectRatio: 'none'});
    picture.append(this.makeArea('whole-heap', 'bytes'), this.makeArea('recorded', 'live'));
    this.cursor = dress(make('div', 'size-cursor'), {hidden: ''});
    this.plot = dress(make('div', 'plot', picture, ...this.makeRules(), this.makePeakMark(), this.cursor), {
      tabindex: 0,
      role: 'slider',
      'aria-label': 'Heap size over time',
      'aria-valuemin': 0,
      'aria-valuemax': this.duration,
    });
    const legend = legendOf([
      ['whole-heap', 'The whole heap'],
      ['recorded', 'Allocated since the start, and not yet freed'],
    ]);
    const axis = make('div', 'axis', make('span', '', '0'), legend, make('span', '', spellTime(duration)));
    this.element = make('section', 'pane size-chart', this.plot, axis);
    this.describe(this.peak);
    this.listen();
  }

  /**
   * A size holds until the next one, since the heap is read whenever it has changed much.
   * @param {string} className
   * @param {'bytes' | 'live'} key
   */
  makeArea(className, key) {
    const steps = this.sizes.map((size) => {
      const [x, y] = [(1000 * size.at) / this.duration, 1000 - (1000 * size[key]) / this.top];
      return `H${x.toFixed(2)}V${y.toFixed(1)}`;
    });
    return dress(document.createElementNS(SVG, 'path'), {class: className, d: `M0 1000${steps.join('')}V1000`});
  }

  makeRules() {
    const step = ruleStep(this.top);
    return Array.from({length: Math.floor(this.top / step)}, (_, index) => {
      const rule = make('div', 'rule', make('span', '', spellBytes((index + 1) * step)));
      rule.style.bottom = `${(100 * (index + 1) * step) / this.top}%`;
      return rule;
    });
  }

  makePeakMark() {
    const {at, live} = this.peak;
    const part = (100 * at) / this.duration;
    const label = make('span', '', `Peak: ${spellBytes(live)} after ${spellTime(at)}`);
    const dot = make('i', '');
    const mark = make('div', 'peak-mark', label, dot);
    mark.style.left = `${part}%`;
    // The label slides along the mark, so that it stays inside at either end.
    label.style.translate = `-${part}%`;
    dot.style.bottom = `${(100 * live) / this.top}%`;
    return live > 0 && mark;
  }

  /**
   * The size at a time, or the highest within reach of it, since a spike may be too thin to hit.
   * @param {number} time
   * @param {number} reach
   */
  sizeAt(time, reach) {
    let found = this.sizes[0];
    for (const size of this.sizes) {
      if (size.at > time + reach) break;
      if (size.at <= time - reach || size.live > found.live) found = size;
    }
    return found;
  }

  /** @param {HeapSize} size */
  describe({at, bytes, live}) {
    dress(this.plot, {
      'aria-valuenow': at,
      'aria-valuetext': `After ${spellTime(at)}: ${spellBytes(bytes)}, of which ${spellBytes(live)} since the start`,
    });
  }

  /**
   * @param {number} time
   * @param {HeapSize} size
   */
  show(time, size) {
    const {left, top, width, height} = this.plot.getBoundingClientRect();
    this.current = {...size, at: time};
    this.cursor.hidden = false;
    this.cursor.style.left = `${(100 * time) / this.duration}%`;
    this.describe(this.current);
    const facts = figures('facts', [
      ['The whole heap', spellBytes(size.bytes)],
      ['Since the start', spellBytes(size.live)],
    ]);
    const title = size === this.peak ? `The peak, after ${spellTime(size.at)}` : `After ${spellTime(time)}`;
    showTooltip(
      [make('b', '', title), facts],
      left + (width * time) / this.duration,
      top + height * (1 - size.bytes / this.top),
    );
  }

  listen() {
    /**
     * @param {number} time
     * @param {number} reach
     */
    const visit = (time, reach) => {
      const within = Math.min(Math.max(time, 0), this.duration);
      this.show(within, this.sizeAt(within, reach));
    };
    const leave = () => {
      this.cursor.hidden = true;
      hideTooltip();
    };
    this.plot.addEventListener('pointermove', ({clientX}) => {
      const {left, width} = this.plot.getBoundingClientRect();
      visit(((clientX - left) / width) * this.duration, (SIZE_REACH / width) * this.duration);
    });
    this.plot.addEventListener('pointerleave', leave);
    this.plot.addEventListener('blur', leave);
    const step = this.duration / KEY_STEPS;
    onKeys(this.plot, {
      ArrowLeft: () => visit(this.current.at - step, step / 2),
      ArrowRight: () => visit(this.current.at + step, step / 2),
      Home: () => this.show(0, this.sizes[0]),
      End: () => visit(this.duration, 0),
      Enter: () => this.show(this.peak.at, this.peak),
    });
  }
}

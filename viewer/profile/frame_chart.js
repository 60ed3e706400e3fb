// The chart of frame times: a bar for each frame, or for the slowest of those that share one.

import {dress, figures, make, onKeys} from '../common/dom.js';
import {legendOf} from '../common/icicle.js';
import {hideTooltip, showTooltip} from '../common/tooltip.js';
import {spellBytes, spellCount, spellTime} from '../common/units.js';
/** @import {Frame, ProfileData} from './data.js' */

const PIXELS_A_BAR = 3;
const POINTER_REACH = 4;

/**
 * @param {Frame} frame
 * @returns {[string, string][]}
 */
export function frameFigures({duration, gc, allocated}) {
  return [
    ['Duration', spellTime(duration)],
    ['Collector', spellTime(gc)],
    ['Allocated', spellBytes(allocated)],
  ];
}

export class FrameChart {
  /**
   * @param {ProfileData} data
   * @param {(frame: Frame) => void} onOpen
   */
  constructor(data, onOpen) {
    const frames = [...data.slowest, ...data.bars];
    this.first = frames.reduce((least, {index}) => Math.min(least, index), Infinity);
    this.span = frames.reduce((most, {index}) => Math.max(most, index), 0) - this.first + 1;
    this.count = Math.min(this.span, Math.ceil(innerWidth / PIXELS_A_BAR));
    /** @type {Map<number, Frame>} */
    const slots = new Map();
    for (const frame of frames) {
      const slot = this.slotOf(frame);
      if (frame.duration > (slots.get(slot)?.duration ?? -1)) slots.set(slot, frame);
    }
    this.top = frames.reduce((most, {duration}) => Math.max(most, duration), 1);
    this.frames = [...slots.values()].sort((a, b) => a.index - b.index);
    const openable = new Set(data.slowest.map(({index}) => index));
    this.bars = this.frames.map((frame) => this.makeBar(frame, openable.has(frame.index)));
    this.current = -1;
    this.plot = dress(make('div', 'plot', ...this.bars, ...this.makeRules(data.percentiles.duration)), {
      tabindex: 0,
      role: 'slider',
      'aria-label': 'Frame times',
      'aria-valuemin': this.first,
      'aria-valuemax': this.first + this.span - 1,
    });
    const sharing =
      this.count < this.span && `A bar is the slowest of about ${spellCount(Math.ceil(this.span / this.count))} frames`;
    const legend = legendOf([
      ['kept', 'Has stacks'],
      ['collector', 'Collector'],
    ]);
    const ends = [this.first, this.first + this.span - 1].map((index) =>
      make('span', '', `Frame ${spellCount(index)}`),
    );
    this.element = make(
      'section',
      'pane frame-chart',
      this.plot,
      make('div', 'axis', ends[0], legend, make('span', '', sharing), ends[1]),
    );
    this.listen(onOpen);
  }

  /** @param {Frame} frame */
  slotOf({index}) {
    return Math.floor(((index - this.first) * this.count) / this.span);
  }

  /**
   * @param {Frame} frame
   * @param {boolean} isOpenable
   */
  makeBar(frame, isOpenable) {
    const bar = make('div', isOpenable ? 'bar kept' : 'bar');
    bar.style.left = `${(100 * this.slotOf(frame)) / this.count}%`;
    bar.style.width = `${100 / this.count}%`;
    bar.style.height = `${(100 * frame.duration) / this.top}%`;
    bar.style.setProperty('--part', `${(100 * frame.gc) / (frame.duration || 1)}%`);
    return bar;
  }

  /**
   * Rules that would overlap give way to the lower one.
   * @param {number[]} percentiles
   */
  makeRules([median, , high, , most]) {
    /** @type {[string, number][]} */
    const levels = [
      ['Median', median],
      ['99%', high],
      [most < this.top ? 'Earlier' : 'Most', this.top],
    ];
    let below = -1;
    return levels.map(([name, duration]) => {
      if (duration / this.top - below < 0.09) return false;
      below = duration / this.top;
      const rule = make('div', 'rule', make('span', '', `${name} ${spellTime(duration)}`));
      rule.style.bottom = `${100 * below}%`;
      return rule;
    });
  }

  /**
   * Bars may be too thin to hit, so the pointer takes the tallest within reach.
   * @param {MouseEvent} event
   */
  frameAt({clientX}) {
    const {left, width} = this.plot.getBoundingClientRect();
    const at = ((clientX - left) / width) * this.count;
    const reach = width / this.count > 2 * POINTER_REACH ? 0 : (POINTER_REACH / width) * this.count;
    const near = this.frames.filter((frame) => Math.abs(this.slotOf(frame) + 0.5 - at) <= 0.5 + reach);
    return near.sort((a, b) => b.duration - a.duration).at(0);
  }

  /** @param {(frame: Frame) => void} onOpen */
  listen(onOpen) {
    this.plot.addEventListener('pointermove', (event) => {
      const frame = this.frameAt(event);
      if (!frame) return hideTooltip();
      showTooltip(
        [make('b', '', `Frame ${spellCount(frame.index)}`), figures('facts', frameFigures(frame))],
        event.clientX,
        event.clientY,
      );
    });
    this.plot.addEventListener('pointerleave', hideTooltip);
    this.plot.addEventListener('click', (event) => {
      const frame = this.frameAt(event);
      if (frame) onOpen(frame);
    });
    /** @param {number} bar */
    const open = (bar) => this.frames[bar] && onOpen(this.frames[bar]);
    onKeys(this.plot, {
      ArrowLeft: () => open(this.current - 1),
      ArrowRight: () => open(this.current + 1),
      Home: () => open(0),
      End: () => open(this.frames.length - 1),
      Enter: () => open(this.frames.findIndex(({duration}) => duration === this.top)),
    });
  }

  /** @param {Frame} frame */
  mark(frame) {
    this.bars[this.current]?.classList.remove('current');
    this.current = this.frames.findIndex((each) => this.slotOf(each) === this.slotOf(frame));
    this.bars[this.current].classList.add('current');
    dress(this.plot, {
      'aria-valuenow': frame.index,
      'aria-valuetext': `Frame ${frame.index}, ${spellTime(frame.duration)}`,
    });
  }
}

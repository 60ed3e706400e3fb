// The chart of frame times: a bar for each frame, or for the slowest of those that share one.

import {goTo, readAddress} from '../common/address.js';
import {figures, make} from '../common/dom.js';
import {legendOf} from '../common/icicle.js';
import {spellBytes, spellCount, spellTime} from '../common/units.js';
import {hasStacks} from './frames.js';
import {SpanChart} from './span_chart.js';
import {spanWithin} from './timeline.js';
/** @import {Frame, ProfileData} from './data.js' */
/** @import {Span} from './timeline.js' */

const PIXELS_A_FRAME = 3;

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

/** @param {Frame[]} frames */
function slowestOf(frames) {
  return frames.reduce((slowest, frame) => (frame.duration > slowest.duration ? frame : slowest), frames[0]);
}

/**
 * Rules that would overlap give way to the lower one.
 * @param {number[]} percentiles
 * @param {number} top
 */
function frameRules([median, , high, , most], top) {
  /** @type {[string, number][]} */
  const levels = [
    ['Median', median],
    ['99%', high],
    [most < top ? 'Earlier' : most > top ? 'Most here' : 'Most', top],
  ];
  let below = -1;
  return levels.map(([name, duration]) => {
    if (duration > top || duration / top - below < 0.12) return false;
    below = duration / top;
    const rule = make('div', 'rule', make('span', '', `${name} ${spellTime(duration)}`));
    rule.style.bottom = `${100 * below}%`;
    return rule;
  });
}

/**
 * @param {ProfileData} data
 * @param {Span[]} spans
 */
function sharingRemark({framesABar, percentiles, frameCount}, spans) {
  const sharing = Math.ceil((spans[spans.length - 1].to - spans[0].from) / spans.length);
  if (sharing > framesABar) return `A bar is the slowest of about ${spellCount(sharing)} frames`;
  if (framesABar > 1) return `The page has room only for the slowest of every ${spellCount(framesABar)} frames`;
  return spans[0].from <= frameCount - percentiles.frames && 'Of the earliest frames, only the slowest were kept';
}

/**
 * @param {ProfileData} data
 * @param {Frame[]} frames In order of time; at least one.
 * @param {number[]} percentiles Of their durations.
 * @param {(frame: Frame, isStep: boolean) => void} onOpen
 */
export function frameChart(data, frames, percentiles, onOpen) {
  const whole = {from: frames[0].index, to: frames[frames.length - 1].index + 1};
  const [first, last] = (readAddress('frames') ?? '').split('-').map((text) => parseInt(text));
  const shown = spanWithin({from: first, to: last + 1}, whole) ?? whole;
  const inView = frames.filter(({index}) => index >= shown.from && index < shown.to);
  const slowest = slowestOf(inView);
  const top = slowest?.duration || 1;
  /**
   * @param {Span} span
   * @param {Frame} frame
   */
  const barOf = (span, frame) => {
    const element = make('div', hasStacks(frame) ? 'bar kept' : 'bar');
    element.style.setProperty('--part', `${(100 * frame.gc) / (frame.duration || 1)}%`);
    const name = `Frame ${spellCount(frame.index)}`;
    return {
      span,
      element,
      height: frame.duration / top,
      text: `${name}, ${spellTime(frame.duration)}`,
      describe: () => [make('b', '', name), figures('facts', frameFigures(frame))],
      visit: (/** @type {boolean} */ isStep) => onOpen(frame, isStep),
    };
  };
  /** @param {Span[]} spans */
  const draw = (spans) => {
    let end = 0;
    const bars = spans.flatMap((span) => {
      const start = end;
      while (inView[end]?.index < span.to) end++;
      return end > start ? [barOf(span, slowestOf(inView.slice(start, end)))] : [];
    });
    return {bars, rules: slowest ? frameRules(percentiles, top) : [], remark: sharingRemark(data, spans)};
  };
  const chart = new SpanChart({
    label: 'Frame times',
    whole,
    shown,
    barPixels: PIXELS_A_FRAME,
    draw,
    onZoom: (span) => goTo({frames: span && `${span.from}-${span.to - 1}`}),
    onEnter: () => slowest && onOpen(slowest, false),
    ends: [`Frame ${spellCount(shown.from)}`, `Frame ${spellCount(shown.to - 1)}`],
    legend: legendOf([
      ['kept', 'Has stacks'],
      ['collector', 'Collector'],
    ]),
    resetLabel: 'All frames',
  });
  chart.element.classList.add('frame-chart');
  return chart;
}

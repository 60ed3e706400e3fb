// A chart of bars along a run of frames or of slices. Dragging across it, or keys, zoom in on a span.

import {dress, escapeButton, fill, make, onKeys} from '../common/dom.js';
import {onResize} from '../common/redraw.js';
import {hideTooltip, showTooltip} from '../common/tooltip.js';
import {spanWithin} from './timeline.js';
/** @import {Content} from '../common/dom.js' */
/** @import {Span} from './timeline.js' */

/**
 * @typedef {object} Bar
 * @property {Span} span
 * @property {number} height From 0 to 1.
 * @property {HTMLElement} element
 * @property {string} text
 * @property {() => Content[]} describe
 * @property {(isStep: boolean) => void} [visit] Runs at a click, or as a step when an arrow key reaches it.
 */

/**
 * @typedef {object} SpanChartOptions
 * @property {string} label
 * @property {Span} whole
 * @property {Span} shown
 * @property {number} barPixels
 * @property {(spans: Span[]) => {bars: Bar[], rules: Content[], remark: Content}} draw A span may get no bar.
 * @property {(span: Span | undefined) => void} onZoom Undefined is the whole.
 * @property {(bar: Bar | undefined) => void} onEnter
 * @property {[string, string]} ends
 * @property {Content} legend
 * @property {string} resetLabel
 */

const POINTER_REACH = 4;
const DRAG_PIXELS = 5;
const BARS_A_PAGE = 10;

/** @type {Map<string, number>} By label, where the cursor was, since each zoom makes a new chart. */
const spanCursors = new Map();

export class SpanChart {
  /** @param {SpanChartOptions} options */
  constructor(options) {
    const {label, whole, shown, ends, legend} = options;
    this.options = options;
    /** @type {Bar[]} */
    this.bars = [];
    /** @type {Bar | undefined} Where a selection by keys began. */
    this.anchor = undefined;
    this.selection = dress(make('div', 'selection'), {hidden: ''});
    this.plot = dress(make('div', 'plot zoomable'), {
      tabindex: 0,
      role: 'slider',
      'aria-label': label,
      'aria-valuemin': shown.from,
      'aria-valuemax': shown.to - 1,
      'aria-valuenow': shown.from,
    });
    this.remark = make('span', '');
    const reset = escapeButton(options.resetLabel, () => options.onZoom(undefined));
    reset.disabled = shown.to - shown.from === whole.to - whole.from;
    const axis = make('div', 'axis', make('span', '', ends[0]), this.remark, make('span', '', ends[1]));
    const hint = make('span', 'hint', 'Drag, or press + and −, to zoom');
    const foot = make('div', 'chart-foot', legend, hint, reset);
    this.element = make('section', 'pane span-chart', this.plot, axis, foot);
    this.draw();
    this.followPointer();
    this.followKeys();
    onResize(this.plot, () => this.draw());
  }

  get current() {
    const at = spanCursors.get(this.options.label) ?? NaN;
    return this.bars.find(({span}) => span.from <= at && at < span.to);
  }

  draw() {
    const {shown, barPixels, draw} = this.options;
    const length = shown.to - shown.from;
    const count = Math.min(length, Math.ceil(innerWidth / barPixels));
    /** @param {number} index */
    const edge = (index) => shown.from + Math.ceil((index * length) / count);
    const {bars, rules, remark} = draw(Array.from({length: count}, (_, at) => ({from: edge(at), to: edge(at + 1)})));
    for (const {element, span, height} of bars) {
      this.stretchOver(element, span);
      element.style.height = `${100 * height}%`;
    }
    this.bars = bars;
    this.anchor = undefined;
    fill(this.plot, [...bars.map(({element}) => element), ...rules, this.selection]);
    fill(this.remark, [remark]);
    this.mark(spanCursors.get(this.options.label));
  }

  /**
   * @param {HTMLElement} element
   * @param {Span} span
   */
  stretchOver(element, {from, to}) {
    const {shown} = this.options;
    element.style.left = `${(100 * (from - shown.from)) / (shown.to - shown.from)}%`;
    element.style.width = `${(100 * (to - from)) / (shown.to - shown.from)}%`;
  }

  /** @param {number | undefined} at The frame or the slice that the cursor is to be at. */
  mark(at) {
    this.current?.element.classList.remove('current');
    spanCursors.set(this.options.label, at ?? NaN);
    const bar = this.current;
    bar?.element.classList.add('current');
    if (bar) dress(this.plot, {'aria-valuenow': at ?? 0, 'aria-valuetext': bar.text});
  }

  /** @param {Span | undefined} span */
  select(span) {
    this.selection.hidden = !span;
    if (span) this.stretchOver(this.selection, span);
  }

  /** @param {Span} span */
  zoom(span) {
    const {whole, onZoom} = this.options;
    onZoom(span.from <= whole.from && span.to >= whole.to ? undefined : spanWithin(span, whole));
  }

  /** @param {number} factor By which the length changes. The cursor, or else the middle, stays in view. */
  scale(factor) {
    const {whole, shown} = this.options;
    const length = Math.min(Math.max(1, Math.floor((shown.to - shown.from) * factor)), whole.to - whole.from);
    const middle = this.current ? (spanCursors.get(this.options.label) ?? 0) + 0.5 : (shown.from + shown.to) / 2;
    const from = Math.max(whole.from, Math.min(Math.round(middle - length / 2), whole.to - length));
    this.zoom({from, to: from + length});
  }

  /** @param {number} clientX */
  positionOf(clientX) {
    const {left, width} = this.plot.getBoundingClientRect();
    const {from, to} = this.options.shown;
    return from + Math.min(Math.max((clientX - left) / width, 0), 1) * (to - from);
  }

  /**
   * Bars may be too thin to hit, so the pointer then takes the tallest within reach.
   * @param {number} clientX
   */
  barAt(clientX) {
    const reach = this.bars[0]?.element.offsetWidth > POINTER_REACH ? 0 : POINTER_REACH;
    const [from, to] = [this.positionOf(clientX - reach), this.positionOf(clientX + reach)];
    const near = this.bars.filter(({span}) => span.from <= to && span.to > from);
    return near.sort((a, b) => b.height - a.height).at(0);
  }

  followPointer() {
    const {plot} = this;
    /** @type {number | undefined} */
    let pressedAt;
    /** @param {MouseEvent} event */
    const dragged = ({clientX}) => {
      if (pressedAt === undefined || Math.abs(clientX - pressedAt) < DRAG_PIXELS) return undefined;
      const [from, to] = [Math.min(pressedAt, clientX), Math.max(pressedAt, clientX)].map((x) => this.positionOf(x));
      const start = Math.min(Math.round(from), this.options.shown.to - 1);
      return {from: start, to: Math.max(Math.round(to), start + 1)};
    };
    plot.addEventListener('pointerdown', (event) => {
      if (event.button) return;
      pressedAt = event.clientX;
      plot.setPointerCapture(event.pointerId);
    });
    plot.addEventListener('pointermove', (event) => {
      if (!event.buttons) pressedAt = undefined;
      if (pressedAt !== undefined || !this.anchor) this.select(dragged(event));
      const bar = this.barAt(event.clientX);
      if (bar) showTooltip(bar.describe(), event.clientX, event.clientY);
      else hideTooltip();
    });
    plot.addEventListener('pointerup', (event) => {
      const span = dragged(event);
      pressedAt = undefined;
      if (span) this.zoom(span);
    });
    plot.addEventListener('pointercancel', () => this.select((pressedAt = undefined)));
    plot.addEventListener('pointerleave', hideTooltip);
    plot.addEventListener('blur', hideTooltip);
    plot.addEventListener('click', ({clientX}) => {
      const bar = plot.isConnected && this.barAt(clientX);
      if (bar) (bar.visit ?? (() => this.options.onEnter(bar)))(false);
    });
  }

  /** The bars between the anchor and the cursor. */
  get selected() {
    const {anchor, current} = this;
    if (!anchor || !current) return undefined;
    return {from: Math.min(anchor.span.from, current.span.from), to: Math.max(anchor.span.to, current.span.to)};
  }

  /**
   * @param {number} index
   * @param {boolean} selects
   */
  moveTo(index, selects) {
    const bar = this.bars[Math.min(Math.max(index, 0), this.bars.length - 1)];
    if (!bar) return;
    this.anchor = selects ? (this.anchor ?? this.current ?? this.bars[0]) : undefined;
    this.mark(bar.span.from);
    this.select(this.selected);
    const {left, bottom} = bar.element.getBoundingClientRect();
    if (bar.visit && !selects) bar.visit(true);
    else showTooltip(bar.describe(), left, bottom);
  }

  followKeys() {
    /** @param {number} step */
    const by = (step) => (/** @type {KeyboardEvent} */ event) =>
      this.moveTo(this.current ? this.bars.indexOf(this.current) + step : 0, event.shiftKey);
    onKeys(this.plot, {
      ArrowLeft: by(-1),
      ArrowRight: by(1),
      PageUp: by(-BARS_A_PAGE),
      PageDown: by(BARS_A_PAGE),
      Home: ({shiftKey}) => this.moveTo(0, shiftKey),
      End: ({shiftKey}) => this.moveTo(Infinity, shiftKey),
      Enter: () => (this.selected ? this.zoom(this.selected) : this.options.onEnter(this.current)),
      '+': () => this.scale(1 / 2),
      '=': () => this.scale(1 / 2),
      '-': () => this.scale(2),
      Backspace: () => this.scale(2),
    });
    // With nothing of its own to undo, Escape is left to the tab.
    this.plot.addEventListener('keydown', (event) => {
      const {whole, shown} = this.options;
      if (event.key !== 'Escape' || (!this.anchor && shown.to - shown.from === whole.to - whole.from)) return;
      event.preventDefault();
      if (this.anchor) this.select((this.anchor = undefined));
      else this.options.onZoom(undefined);
    });
  }
}

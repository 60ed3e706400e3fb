// What the views of a profile show: one metric of all of it, or of the part that passes a filter.

import {speller, spellShare, spellSignedShare} from '../common/units.js';
import {cellsOfFrame, cellsOfSets, cellsOfStretch} from './cells.js';
import {baseOf} from './comparison.js';
import {labelIn} from './labels.js';
import {SHARED_OWNER} from './profile.js';
/** @import {List} from '../common/record.js' */
/** @import {BreakdownRow, SlowFrame} from './data.js' */
/** @import {Label, LabelSet, Zone} from './labels.js' */
/** @import {Callable, Profile} from './profile.js' */
/** @import {Span} from './timeline.js' */

/**
 * @typedef {{callable: Callable, self: number, total: number}} FunctionRow
 * @typedef {{callable: Callable, line: number, self: number}} LineRow
 */

/**
 * @typedef {object} Filter
 * @property {number} metric
 * @property {SlowFrame} [frame] All of it, whatever the stretch.
 * @property {Span} [stretch] Slices of the timeline.
 * @property {string} [owner]
 * @property {Label[]} [labels] At most one of each key.
 * @property {Zone} [zone]
 * @property {boolean} [suspended] Only suspended time, or only running time; both if it is absent.
 */

/**
 * By size, so that a diff has its largest changes first, whichever way they go.
 * @template {{self: number}} Row
 * @param {Iterable<Row>} rows
 */
function ranked(rows) {
  return [...rows].filter((row) => row.self).sort((a, b) => Math.abs(b.self) - Math.abs(a.self));
}

/**
 * @param {[string, number][]} amounts
 * @returns {List<BreakdownRow>}
 */
function addByName(amounts) {
  const sums = new Map();
  for (const [name, amount] of amounts) sums.set(name, (sums.get(name) ?? 0) + amount);
  return {rows: ranked([...sums].map(([name, self]) => ({name, self}))), omitted: 0};
}

export class Scope {
  /**
   * @param {Profile} profile
   * @param {Filter} filter
   */
  constructor(profile, filter) {
    const {data, parents} = profile;
    this.profile = profile;
    this.filter = filter;
    /** The tree of the record is not divided by time, by label or by zone. */
    this.needsCells = Boolean(filter.frame || filter.stretch || filter.labels?.length || filter.zone);
    this.isWhole = !this.needsCells && filter.owner === undefined && filter.suspended === undefined;
    this.signed = data.isDiff;
    this.spell = speller(data.metrics[filter.metric].unit, data.isDiff);
    this.share = data.isDiff ? spellSignedShare : spellShare;
    this.ownerNodes = profile.nearest((callable) => callable.owner);
    this.cells = this.needsCells ? this.labelledCells() : [];

    this.selves = new Float64Array(parents.length);
    for (const {node, self} of this.cells) this.selves[node] += self;
    if (!this.needsCells)
      profile.selves[filter.metric].forEach((self, node) => (this.selves[node] = this.includes(node) ? self : 0));
    this.totals = this.selves.slice();
    /** In a diff, growth and shrinkage both take room. */
    this.weights = this.selves.map(Math.abs);
    for (let node = parents.length - 1; node > 0; node--) {
      this.totals[parents[node]] += this.totals[node];
      this.weights[parents[node]] += this.weights[node];
    }
    const shown = this.isWhole ? data.metrics[filter.metric].magnitude : this.weights[0];
    /** What percentages are of. */
    this.whole = baseOf(data, filter.metric, filter.suspended) || shown;
  }

  /**
   * An amount with its share, or with word that it is noise.
   * @param {number} value
   * @param {boolean} [isNoise]
   */
  withShare(value, isNoise) {
    return `${this.spell(value)} (${isNoise ? 'noise' : this.share(value, this.whole)})`;
  }

  /** @param {number} node */
  ownerOf(node) {
    return this.profile.callables[this.ownerNodes[node]].owner || SHARED_OWNER;
  }

  /** @param {number} node */
  includes(node) {
    const {owner, suspended} = this.filter;
    if (suspended !== undefined && Boolean(this.profile.isSuspended[node]) !== suspended) return false;
    return owner === undefined || this.ownerOf(node) === owner;
  }

  /** @param {LabelSet | undefined} set */
  includesSet(set) {
    const {labels = [], zone} = this.filter;
    if (!set) return !labels.length && !zone;
    return labels.every((label) => labelIn(set, label.key) === label) && (!zone || set.zones.includes(zone));
  }

  labelledCells() {
    return this.cellsInTime().filter(({node, set}) => this.includes(node) && this.includesSet(set));
  }

  cellsInTime() {
    const {profile, filter} = this;
    if (filter.frame) return cellsOfFrame(profile, filter.frame, filter.metric);
    if (filter.stretch && profile.timeline)
      return cellsOfStretch(profile, profile.timeline, filter.stretch, filter.metric);
    return cellsOfSets(profile, filter.metric);
  }

  /**
   * Adds up nodes by the function that `classify` gives them. A total counts recursion once.
   * @param {(node: number) => Callable | false} classify
   * @returns {FunctionRow[]}
   */
  tally(classify) {
    const {preorder, sizes} = this.profile;
    /** @type {Map<Callable, FunctionRow & {countedUntil: number}>} */
    const rows = new Map();
    for (let at = 1; at < preorder.length; at++) {
      const node = preorder[at];
      const callable = this.weights[node] > 0 && classify(node);
      if (!callable) continue;
      const row = rows.get(callable) ?? {callable, self: 0, total: 0, countedUntil: 0};
      rows.set(callable, row);
      row.self += this.selves[node];
      if (at < row.countedUntil) continue;
      row.total += this.totals[node];
      row.countedUntil = at + sizes[node];
    }
    return [...rows.values()].sort((a, b) => Math.abs(b.total) - Math.abs(a.total));
  }

  /** Whether some of it is in calls that the page has no room for. */
  hasFolds() {
    return [...this.profile.folds.values()].some((node) => this.weights[node]);
  }

  /** @returns {FunctionRow[]} */
  functions() {
    const {functions, callables, data} = this.profile;
    const {metric} = this.filter;
    // The record's own figures are exact even where the tree is folded.
    const rows = this.isWhole
      ? functions.map((callable) => ({
          callable,
          self: callable.amounts[metric],
          total: callable.amounts[data.metrics.length + metric],
        }))
      : this.tally((node) => callables[node]);
    return rows
      .filter((row) => row.self || row.total)
      .sort((a, b) => Math.abs(b.self) - Math.abs(a.self) || Math.abs(b.total) - Math.abs(a.total));
  }

  /** @returns {LineRow[]} */
  lines() {
    /** @type {Map<string, LineRow>} */
    const rows = new Map();
    for (const {callable, line, self} of this.needsCells ? this.linesOfCells() : this.linesOfRecord()) {
      const key = `${callable.row}:${line}`;
      rows.set(key, {callable, line, self: self + (rows.get(key)?.self ?? 0)});
    }
    return ranked(rows.values());
  }

  linesOfRecord() {
    const {metric, owner, suspended} = this.filter;
    return this.profile.lines
      .filter((part) => part.owner === (owner ?? part.owner) && part.isSuspended === (suspended ?? part.isSuspended))
      .map(({callable, line, selves}) => ({callable, line, self: selves[metric]}));
  }

  linesOfCells() {
    const hosts = this.profile.nearest(({kind}) => kind === 'lua' || kind === 'folded');
    return this.cells
      .map(({node, line, self}) => ({callable: this.profile.callables[hosts[node]], line, self}))
      .filter(({callable}) => callable.kind === 'lua');
  }

  /** Nothing for an owner alone, since the record does not divide that by type. */
  types() {
    if (this.isWhole) return this.profile.data.types[this.filter.metric];
    return this.needsCells && addByName(this.cells.map(({type, self}) => [type, self]));
  }

  /** Of every owner, whichever is chosen. */
  owners() {
    const {isWhole, selves} = new Scope(this.profile, {...this.filter, owner: undefined});
    if (isWhole) return this.profile.data.owners[this.filter.metric];
    return addByName([...selves].map((self, node) => [this.ownerOf(node), self]));
  }
}

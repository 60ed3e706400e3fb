// Unpacks a profile's record into functions, a call tree and source files.

import {unpackFrames} from './frames.js';
import {Keyring, shortKey} from './keys.js';
import {Labels} from './labels.js';
import {Timeline} from './timeline.js';
/** @import {List} from '../common/record.js' */
/** @import {ProfileData} from './data.js' */

/**
 * @typedef {object} Callable A profiled function.
 * @property {number} row
 * @property {string} id What the address calls it.
 * @property {string} shortId
 * @property {string} words What a search looks in.
 * @property {string} name
 * @property {string} source
 * @property {string} owner Or empty.
 * @property {string} kind
 * @property {number} line
 * @property {number} lastLine 0 if it is not known.
 * @property {number[]} amounts Each metric's self, then each metric's total.
 */

/** @typedef {{callable: Callable, line: number, isSuspended: boolean, owner: string, selves: number[]}} LinePart */

export const SHARED_OWNER = '(shared)';
export const PLACE_SIZE = 4;
export const FRAME_METRICS = 2;
const REMOVED_LINE = 2 ** 31;

/**
 * Whether a line of a diff is one of the base, with no counterpart in the new code.
 * @param {number} line
 */
export function isRemoved(line) {
  return line >= REMOVED_LINE;
}

/**
 * @param {{source: string}} callable
 * @param {number} line
 */
export function placeOf({source}, line) {
  const number = line % REMOVED_LINE;
  return `${source}${number ? `:${number}` : ''}${isRemoved(line) ? ' (removed)' : ''}`;
}

/**
 * The place, as far as it adds to the name. An entry for a whole file is named after it.
 * @param {{name: string, source: string}} callable
 * @param {number} line
 */
export function placeBesideName(callable, line) {
  const place = placeOf(callable, line);
  return callable.name === callable.source ? place.slice(callable.name.length).replace(/^:/, 'line ') : place;
}

/** Makes a reader of strings that the record spells once, and after that gives by number. */
function commonTexts() {
  /** @type {string[]} */
  const spelled = [];
  return (/** @type {string | number} */ text) =>
    typeof text === 'number' ? spelled[text] : spelled[spelled.push(text) - 1];
}

/** Nodes are numbers, each greater than its parent's. The root is 0. */
export class Profile {
  /** @param {ProfileData} data */
  constructor(data) {
    this.data = data;
    /** @type {Callable[]} */
    this.functions = [];
    /** @type {Keyring<Callable>} */
    this.functionsById = new Keyring();
    const common = commonTexts();
    for (const [name, source, owner, kind, line, ...amounts] of data.functions.rows)
      this.addFunction({name, source: common(source), owner: common(owner), kind, line, amounts});
    /** What the page calls a function. */
    this.noun = data.isByFile ? 'file' : 'function';
    /** @type {Map<string, number>} */
    this.lineRanks = new Map();
    this.lines = this.unpackLines();
    this.frames = unpackFrames(data);
    this.timeline = data.timeline && new Timeline(data.timeline);
    this.labels = new Labels(data);
    this.everything = this.invent('all');
    this.folded = this.invent('(folded)');
    /** @type {number[]} */
    this.parents = [];
    /** @type {Callable[]} */
    this.callables = [];
    /** @type {number[][]} By metric, then by node. */
    this.selves = data.metrics.map(() => []);
    /** @type {Map<number, number>} The child that stands for what is folded into a node. */
    this.folds = new Map();
    /** @type {Map<string, Map<number, string>>} By source, then by line. */
    this.files = new Map();
    this.unpackNodes();
    /** The node under which suspended coroutines' stacks lie, or 0. */
    this.suspendedNode = this.findSuspended();
    this.foldPlaces(data.cells, data.metrics.length);
    for (const {shares} of data.slowest) this.foldPlaces(shares, FRAME_METRICS);
    for (const place of this.timeline?.places ?? []) this.foldPlaces({rows: place, omitted: 0}, 0);
    if (this.timeline?.hasDropped) this.foldOf(0);
    this.unpackFiles();

    const count = this.parents.length;
    /** By node, 1 or 0. */
    this.isSuspended = new Uint8Array(count);
    for (let node = 1; node < count; node++)
      this.isSuspended[node] = node === this.suspendedNode ? 1 : this.isSuspended[this.parents[node]];
    /** How many nodes each subtree has. */
    this.sizes = new Uint32Array(count).fill(1);
    /** Each node's position in preorder. */
    this.positions = new Uint32Array(count);
    this.preorder = new Uint32Array(count);
    this.arrange();
  }

  /** @param {Pick<Callable, 'name' | 'source' | 'owner' | 'kind' | 'line' | 'amounts'>} facts */
  addFunction(facts) {
    const {name, line, amounts} = facts;
    const place = placeOf(facts, line);
    const words = amounts.length ? `${name} ${place}`.toLowerCase() : '';
    const callable = {row: this.functions.length, id: '', shortId: '', words, lastLine: 0, ...facts};
    this.functions.push(this.functionsById.add(place ? `${name}@${place}` : name, callable));
    callable.shortId = shortKey(callable.id);
    return callable;
  }

  /** @param {string} name */
  invent(name) {
    const kind = name === 'all' ? 'root' : 'folded';
    return this.addFunction({name, source: '', owner: '', kind, line: 0, amounts: []});
  }

  unpackLines() {
    const {rows} = this.data.lines;
    const size = 4 + this.data.metrics.length;
    const common = commonTexts();
    /** @type {LinePart[]} */
    const parts = [];
    for (let at = 0; at < rows.length; at += size) {
      const [row, line, isSuspended, , ...selves] = rows.slice(at, at + size).map(Number);
      const owner = common(rows[at + 3]) || SHARED_OWNER;
      parts.push({callable: this.functions[row], line, isSuspended: isSuspended === 1, owner, selves});
      if (!this.lineRanks.has(`${row}:${line}`)) this.lineRanks.set(`${row}:${line}`, this.lineRanks.size);
    }
    return parts;
  }

  /**
   * Its place among the lines of the record, or -1.
   * @param {Callable} callable
   * @param {number} line
   */
  rankOfLine({row}, line) {
    return this.lineRanks.get(`${row}:${line}`) ?? -1;
  }

  unpackNodes() {
    const {metrics, nodes} = this.data;
    const size = 2 + 2 * metrics.length;
    const count = nodes.rows.length / size;
    for (let at = 0; at < nodes.rows.length; at += size) {
      this.parents.push(nodes.rows[at]);
      this.callables.push(at ? this.functions[nodes.rows[at + 1]] : this.everything);
      this.selves.forEach((selves, metric) => selves.push(nodes.rows[at + 2 + metric]));
    }
    for (let metric = 0; metric < metrics.length && nodes.omitted; metric++) {
      const unexplained = new Float64Array(count);
      for (let node = count - 1; node >= 0; node--) {
        const total = nodes.rows[node * size + 2 + metrics.length + metric];
        unexplained[node] += total - this.selves[metric][node];
        if (node) unexplained[this.parents[node]] -= total;
        if (unexplained[node]) this.selves[metric][this.foldOf(node)] = unexplained[node];
      }
    }
  }

  findSuspended() {
    const found = this.callables.findIndex(
      ({name, kind}, node) => name === '(suspended)' && kind === 'vm' && !this.parents[node],
    );
    return this.data.kind === 'wall' ? Math.max(found, 0) : 0;
  }

  /**
   * Makes the nodes for the places that are folded, and for those that are left out.
   * @param {List<number>} places
   * @param {number} amounts How many follow each place.
   */
  foldPlaces({rows, omitted}, amounts) {
    for (const node of omitted ? [0, this.suspendedNode] : []) this.foldOf(node);
    for (let at = 0; at < rows.length; at += PLACE_SIZE + amounts) {
      if (rows[at + 1] < 0) [rows[at], rows[at + 1]] = [this.foldOf(rows[at]), 0];
    }
  }

  /** @param {number} node */
  foldOf(node) {
    const known = this.folds.get(node);
    if (known) return known;
    this.folds.set(node, this.parents.length);
    this.callables.push(this.folded);
    for (const selves of this.selves) selves.push(0);
    return this.parents.push(node) - 1;
  }

  unpackFiles() {
    for (const record of this.data.sources.rows) {
      const lines = new Map();
      let number = 0;
      for (const item of record.lines) {
        if (typeof item === 'number') number = item;
        else lines.set(number++, item);
      }
      for (let at = 0; at < record.bodies.length; at += 2)
        this.functions[record.bodies[at]].lastLine = record.bodies[at + 1];
      this.files.set(this.functions[record.function].source, lines);
    }
  }

  arrange() {
    const {parents, sizes, positions, preorder} = this;
    const nextFree = new Uint32Array(parents.length).fill(1);
    for (let node = parents.length - 1; node > 0; node--) sizes[parents[node]] += sizes[node];
    for (let node = 1; node < parents.length; node++) {
      positions[node] = nextFree[parents[node]];
      nextFree[parents[node]] += sizes[node];
      nextFree[node] = positions[node] + 1;
      preorder[positions[node]] = node;
    }
  }

  /** @param {number} node */
  children(node) {
    const children = [];
    const end = this.positions[node] + this.sizes[node];
    for (let at = this.positions[node] + 1; at < end; at += this.sizes[this.preorder[at]])
      children.push(this.preorder[at]);
    return children;
  }

  /**
   * For each node, the nearest node at or above it whose function passes a test; else the root.
   * @param {(callable: Callable) => unknown} test
   */
  nearest(test) {
    const found = new Uint32Array(this.parents.length);
    for (let node = 1; node < found.length; node++)
      found[node] = test(this.callables[node]) ? node : found[this.parents[node]];
    return found;
  }
}

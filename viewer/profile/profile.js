// Unpacks a profile's record into functions, a call tree and source files.

import {Labels} from './labels.js';
/** @import {List} from '../common/record.js' */
/** @import {ProfileData} from './data.js' */

/**
 * @typedef {object} Callable A profiled function.
 * @property {number} id
 * @property {string} name
 * @property {string} source
 * @property {string} owner Or empty.
 * @property {string} kind
 * @property {number} line
 * @property {number} lastLine 0 if it is not known.
 * @property {number[]} amounts Each metric's self, then each metric's total.
 */

export const SHARED_OWNER = '(shared)';
export const PLACE_SIZE = 4;
export const FRAME_METRICS = 2;

/**
 * @param {Callable} callable
 * @param {number} line
 */
export function placeOf({source}, line) {
  return line ? `${source}:${line}` : source;
}

/**
 * @param {ProfileData} data
 * @returns {Callable[]}
 */
function unpackFunctions(data) {
  /** @type {string[]} */
  const spelled = [];
  /** @param {string | number} text */
  const common = (text) => (typeof text === 'number' ? spelled[text] : spelled[spelled.push(text) - 1]);
  return data.functions.rows.map(([name, source, owner, kind, line, ...amounts], id) => {
    return {id, name, source: common(source), owner: common(owner), kind, line, lastLine: 0, amounts};
  });
}

/** Nodes are numbers, each greater than its parent's. The root is 0. */
export class Profile {
  /** @param {ProfileData} data */
  constructor(data) {
    this.data = data;
    this.functions = unpackFunctions(data);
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

  /** @param {string} name */
  invent(name) {
    const id = this.functions.length;
    const kind = name === 'all' ? 'root' : 'folded';
    this.functions.push({id, name, source: '', owner: '', kind, line: 0, lastLine: 0, amounts: []});
    return this.functions[id];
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

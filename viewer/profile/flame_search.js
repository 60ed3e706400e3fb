// Where the matches of a search lie in a scope's call tree, worked out for all nodes at once.

import {spellMany} from '../common/units.js';
import {outermostCallers} from './recursion.js';
/** @import {Scope} from './scope.js' */

export class FlameSearch {
  /**
   * @param {Scope} scope
   * @param {boolean} isInverted
   */
  constructor(scope, isInverted) {
    this.scope = scope;
    /** In the inverted graph, by node: the one whose box comes next. */
    this.callers = isInverted ? outermostCallers(scope.profile) : undefined;
    this.query = '';
    /** @type {boolean[]} By function. */
    this.matches = [];
    this.found = new Float64Array(0);
  }

  /**
   * By node. Top down: the weight of the outermost matches below it. Inverted: 1 if it or a caller matches.
   * @param {string} query
   */
  find(query) {
    if (query === this.query) return this.found;
    const {profile, weights} = this.scope;
    const {callables, parents} = profile;
    const {callers} = this;
    const matches = profile.functions.map(({words}) => words.includes(query));
    const found = new Float64Array(parents.length);
    for (let node = 1; callers && node < found.length; node++)
      found[node] = matches[callables[node].row] ? 1 : found[callers[node]];
    for (let node = found.length - 1; !callers && node > 0; node--)
      found[parents[node]] += matches[callables[node].row] ? weights[node] : found[node];
    Object.assign(this, {query, matches, found});
    return found;
  }

  /** @param {string} query */
  summarise(query) {
    const found = this.find(query);
    const {scope, matches} = this;
    const {callables, everything, functions, data, noun} = scope.profile;
    const present = new Set(callables.filter(({row}, node) => matches[row] && scope.weights[node]));
    const [sum] = scope.tally((node) => matches[callables[node].row] && everything);
    const hasFolds = scope.hasFolds();
    const others = functions.filter((callable) => matches[callable.row] && !present.has(callable)).length;
    const isSkipped = this.callers && !scope.selves.some((self, node) => self && found[node]);
    const share = sum && scope.withShare(sum.total);
    const tab = data.isByFile ? 'Files' : 'Functions';
    const sentences = [
      sum ? `${spellMany(present.size, noun)}: ${share}` : 'No match',
      sum && isSkipped && 'Only within recursion: see Top down',
      !sum && others > 0 && `${tab} or another metric may have ${spellMany(others, `matching ${noun}`)}`,
      hasFolds && `${sum ? 'More' : 'Some'} may be among the folded calls`,
      !hasFolds && data.functions.omitted > 0 && `The page left some ${noun}s out`,
    ];
    return sentences.filter(Boolean).join('. ');
  }
}

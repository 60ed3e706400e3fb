// The flame graph, with its direction switch and its search.

import {pushAddress} from '../common/address.js';
import {make, note, switcher} from '../common/dom.js';
import {Icicle, legendOf} from '../common/icicle.js';
import {spellMany, spellShare} from '../common/units.js';
import {callerBox, invertedBox} from './flame_boxes.js';
import {placeOf} from './profile.js';
/** @import {Scope} from './scope.js' */
/** @import {Session} from './session.js' */

/** @type {[string, string][]} */
const FUNCTION_KINDS = [
  ['lua', 'Lua'],
  ['c', 'C function'],
  ['native', 'Native'],
  ['vm', 'VM'],
  ['folded', 'Folded'],
];

/** @type {[string, string][]} */
const CHANGES = [
  ['grew', 'Grew'],
  ['shrank', 'Shrank'],
];

/**
 * @param {Scope} scope
 * @param {string} query
 */
function summariseCalls(scope, query) {
  const {functions, callables, everything} = scope.profile;
  const matches = functions.map(
    (each) => each.amounts.length > 0 && `${each.name} ${placeOf(each, each.line)}`.toLowerCase().includes(query),
  );
  const found = new Set(callables.filter(({id}, node) => matches[id] && scope.weights[node]));
  const [sum] = scope.tally((node) => matches[callables[node].id] && everything);
  return sum
    ? `${spellMany(found.size, 'function')}: ${scope.spell(sum.total)} (${spellShare(sum.total, scope.whole)})`
    : 'No match';
}

/** @param {Session} session */
export function flameView(session) {
  const {scope} = session;
  if (!scope.weights[0]) {
    return make('section', 'pane empty', note(scope.signed ? 'Nothing changed.' : 'Nothing was recorded here.'));
  }
  const kinds = new Set(scope.profile.callables.filter((_, node) => scope.weights[node]).map(({kind}) => kind));
  const legend = legendOf(scope.signed ? CHANGES : FUNCTION_KINDS.filter(([kind]) => kinds.has(kind)));
  const direction = switcher('Direction', ['Top down', 'Inverted'], Number(session.inverted), (index) => {
    session.inverted = index === 1;
    pushAddress({'flame.zoom': undefined});
    const old = pane;
    old.replaceWith((pane = build()));
    direction.element.querySelectorAll('button')[index].focus();
  });
  const build = () => {
    const root = session.inverted ? invertedBox(session) : callerBox(session, 0);
    return new Icicle(
      'Flame graph',
      root,
      'flame',
      (query) => summariseCalls(scope, query),
      [direction.element],
      legend,
    ).element;
  };
  let pane = build();
  return pane;
}

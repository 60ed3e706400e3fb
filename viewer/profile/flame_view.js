// The flame graph, with its direction switch and its search.

import {goTo, readAddress} from '../common/address.js';
import {switcher} from '../common/dom.js';
import {Icicle, legendOf} from '../common/icicle.js';
import {emptyPane, whyEmpty} from './emptiness.js';
import {rootBox} from './flame_boxes.js';
import {FlameSearch} from './flame_search.js';
/** @import {Session} from './session.js' */

const DIRECTIONS = ['down', 'inverted'];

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

/** @param {Session} session */
export function flameView({scope}) {
  const {data, callables} = scope.profile;
  if (!scope.weights[0]) return emptyPane(whyEmpty(scope));
  const kinds = new Set(callables.filter((_, node) => scope.weights[node]).map(({kind}) => kind));
  const legend = legendOf(scope.signed ? CHANGES : FUNCTION_KINDS.filter(([kind]) => kinds.has(kind)));
  const isInverted = (readAddress('direction') ?? data.view) === 'inverted';
  const direction = switcher('Direction', ['Top down', 'Inverted'], Number(isInverted), (index) => {
    if (index !== Number(isInverted)) goTo({direction: DIRECTIONS[index], 'flame.zoom': ''});
  });
  const search = new FlameSearch(scope, isInverted);
  /** @param {string} query */
  const summarise = (query) => search.summarise(query);
  return new Icicle('Flame graph', rootBox(search), 'flame', summarise, [direction.element], legend).element;
}

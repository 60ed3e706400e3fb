// The flame graph, with its direction switch and its search.

import {goTo, readAddress} from '../common/address.js';
import {note, switcher} from '../common/dom.js';
import {Icicle, legendOf} from '../common/icicle.js';
import {keepPlace} from '../common/redraw.js';
import {emptyPane, whyEmpty} from './emptiness.js';
import {rootBox} from './flame_boxes.js';
import {FlameSearch} from './flame_search.js';
import {hasMarkedStacks} from './noise.js';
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
  ['noise', 'Noise'],
];

/** @param {Session} session */
export function flameView({scope}) {
  const {data, callables} = scope.profile;
  if (!scope.weights[0]) return emptyPane(whyEmpty(scope));
  const kinds = new Set(callables.filter((_, node) => scope.weights[node]).map(({kind}) => kind));
  const changes = CHANGES.filter(([tone]) => tone !== 'noise' || hasMarkedStacks(scope));
  const legend = legendOf(scope.signed ? changes : FUNCTION_KINDS.filter(([kind]) => kinds.has(kind)));
  const isInverted = (readAddress('direction') ?? data.view) === 'inverted';
  const direction = switcher('Direction', ['Top down', 'Inverted'], Number(isInverted), (index) => {
    if (index !== Number(isInverted)) goTo({direction: DIRECTIONS[index], 'flame.zoom': ''});
  });
  const search = new FlameSearch(scope, isInverted);
  /** @param {string} query */
  const summarise = (query) => search.summarise(query);
  const {element, chart} = new Icicle('Flame graph', rootBox(search), 'flame', summarise, [direction.element], legend);
  const doubt = `${scope.isWhole ? 'Among the callers, a' : 'A'} red or blue box may be noise too.`;
  if (isInverted && hasMarkedStacks(scope)) chart.before(note(doubt));
  return keepPlace(element, {subject: () => isInverted});
}

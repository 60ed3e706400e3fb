// The Objects tab: a search of the page's objects, and below it the matches or the object that is open.

import {pushAddress, readAddress, replaceAddress} from '../common/address.js';
import {dress, escapeButton, fill, make, note, onKeys, searchBox} from '../common/dom.js';
import {keepPlace} from '../common/redraw.js';
import {Table} from '../common/table.js';
import {spellCount} from '../common/units.js';
import {findAdvice, goToObjects, objectColumns, OPENS_OBJECTS} from './columns.js';
import {pathOf} from './object_paths.js';
import {describeObject} from './object_view.js';
import {pathMatcher} from './path_query.js';
/** @import {Heap, HeapObject} from './objects.js' */

/**
 * Exact matches come first. A path counts only where it starts to match, or all below would match too.
 * @param {Heap} heap
 * @param {string} query
 */
function findObjects(heap, query) {
  const wanted = query.toLowerCase();
  /** @param {string} text */
  const has = (text) => text.toLowerCase().includes(wanted);
  const isOnPath = pathMatcher(query);
  const id = /^\d+$/.test(query) ? Number(query) : undefined;
  /** @type {[HeapObject[], HeapObject[], HeapObject[]]} */
  const [byId, exact, others] = [[], [], []];
  for (const object of heap.inPage) {
    // An upvalue would only repeat the row of its value.
    const path = object.isSteppedOver ? '' : pathOf(object);
    const {name, holder} = object;
    if (object.id === id) byId.push(object);
    else if (name === query || path === query) exact.push(object);
    else if (has(name) || has(object.class) || has(object.site)) others.push(object);
    else if (isOnPath(path) && !(holder && isOnPath(pathOf(holder)))) others.push(object);
  }
  return [...byId, ...exact, ...others];
}

/**
 * @param {Heap} heap
 * @param {string} query
 */
function searchNote({countInPage, data}, query) {
  const counts = `${spellCount(countInPage)} of ${spellCount(data.facts.objects)} objects`;
  if (!query) return note(`This page has ${counts}. A search looks in strings, keys, classes, names, paths and ids.`);
  const rest = countInPage < data.facts.objects ? [' ', ...findAdvice(query)] : [];
  return note(`Searched ${counts}. Long strings keep only their first bytes.`, ...rest);
}

/**
 * @param {Heap} heap
 * @param {HeapObject[]} rows
 */
function matchTable({data}, rows) {
  const columns = objectColumns(data, rows);
  return new Table({label: 'Objects', name: 'matches', columns, rows, sorted: -1, ...OPENS_OBJECTS});
}

/** @param {Heap} heap */
export function objectsView(heap) {
  const body = make('div', 'scroller');
  const found = dress(make('span', 'found'), {role: 'status'});
  const close = escapeButton('Back to the list', () => goToObjects({}));
  /** @type {Table<HeapObject> | undefined} */
  let table;
  /** @param {string} query */
  const showMatches = (query) => {
    const rows = query ? findObjects(heap, query) : heap.inPage.filter(({isSteppedOver}) => !isSteppedOver);
    table = matchTable(heap, rows);
    close.disabled = true;
    fill(found, [query && (rows.length ? `${spellCount(rows.length)} found` : 'No match')]);
    fill(body, [searchNote(heap, query), rows.length > 0 && table.element]);
    body.scrollTop = 0;
  };
  /** @param {string} query */
  const find = (query) => {
    (table ? replaceAddress : pushAddress)({find: query, object: '', matches: ''});
    showMatches(query);
  };
  const search = searchBox('Search objects', readAddress('find') ?? '', find);
  const focusFirst = () => {
    if (!table) find(search.value);
    table?.move(0);
  };
  onKeys(search, {Enter: focusFirst, ArrowDown: focusFirst});
  const id = readAddress('object');
  keepPlace(body, {subject: () => (table ? ['Matches', search.value] : ['Object', id])});
  if (id) body.append(make('div', 'details object', ...describeObject(heap, id)));
  else showMatches(search.value);
  return make('section', 'pane', make('div', 'toolbar', search, found, make('span', 'gap'), close), body);
}

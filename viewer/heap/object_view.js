// One object: its facts, its path, its retainers and its fields. Each object that it names opens in turn.

import {dress, figures, make, note, visible, wrappable} from '../common/dom.js';
import {Table} from '../common/table.js';
import {numberColumn, textColumn} from '../common/table_columns.js';
import {spellBytes, spellCount, spellMany, spellShare} from '../common/units.js';
import {codeColumn, objectButton, openObject, reportCommand, spellAnyBytes, titleOf} from './columns.js';
import {lastStretchOf, pathBeside, pathOf, waysUp} from './object_paths.js';
/** @import {Content} from '../common/dom.js' */
/** @import {Column} from '../common/table_columns.js' */
/** @import {Heap, HeapObject, Link} from './objects.js' */

export const GARBAGE_NOTE = 'This is garbage: no root keeps it alive, and it waits for the collector.';

const STRETCHES_OF_AN_END = 24;
const ROWS_AT_FIRST = 20;

/** @param {string | false | undefined} words */
export function tag(words, className = '') {
  return words && make('small', `tag ${className}`, words);
}

/**
 * Each step opens the object that it leads to.
 * @param {HeapObject} object
 */
function pathLinks(object) {
  /** @type {Content[]} */
  const links = [];
  const path = [];
  for (let at = lastStretchOf(object); at; at = at.before) path.push(at);
  path.reverse().forEach(({object: to, words}, index) => {
    if (to === object) links.push(words);
    else if (Math.min(index, path.length - 1 - index) < STRETCHES_OF_AN_END) links.push(objectButton(to, words));
    else if (index === STRETCHES_OF_AN_END) links.push(' ... ');
  });
  return make('code', 'path', ...(links.length ? links : [pathOf(object)]));
}

/**
 * @param {Heap} heap
 * @param {HeapObject} object
 */
function objectFacts({data}, object) {
  const {dominator} = object;
  return figures('facts', [
    ['Id', String(object.id)],
    ['Type', object.type],
    ['Class', wrappable(object.class)],
    ['Size', spellBytes(object.bytes)],
    ['Unused', object.unused > 0 && spellBytes(object.unused)],
    ['Retained', `${spellBytes(object.retained)} (${spellShare(object.retained, data.facts.bytes)})`],
    ['Outside Lua', object.external > 0 && spellBytes(object.external)],
    ['Allocated at', object.site],
    ['Called from', object.caller],
    ['Dominator', dominator && objectButton(dominator, titleOf(dominator))],
  ]);
}

/** @param {Link} link */
function linkCell({object, weakness, steps = 0}) {
  return make(
    'div',
    'tagged',
    make('span', '', wrappable(titleOf(object))),
    tag(steps > 0 && 'towards a root', 'leads'),
    tag(steps > 1 && `${spellCount(steps)} steps up`),
    tag(weakness),
    tag(object.isGarbage && 'garbage'),
    tag(!object.isInPage && 'not in this page'),
  );
}

/**
 * @param {string} label
 * @param {Link[]} rows
 * @param {Column<Link>[]} leading
 * @param {Content} footer
 */
function linkTable(label, rows, leading, footer) {
  /** @type {Column<Link>} */
  const outside = numberColumn('Outside Lua', (row) => row.object.external, spellAnyBytes);
  /** @type {Column<Link>[]} */
  const columns = [
    ...leading,
    numberColumn('Retained', (row) => row.object.retained, spellBytes),
    ...(rows.some(({object}) => object.external) ? [outside] : []),
    numberColumn('Id', (row) => row.object.id, String),
  ];
  const places = new Map(rows.map((row, index) => [row, String(index)]));
  const table = new Table({
    label,
    name: label.toLowerCase(),
    columns,
    rows,
    sorted: -1,
    step: ROWS_AT_FIRST,
    keyOf: (row) => places.get(row) ?? '',
    onOpen: (row) => openObject(row.object),
  });
  return make('div', 'links', make('h3', '', label), (rows.length > 0 || !footer) && table.element, footer);
}

/**
 * @param {HeapObject} object
 * @param {string} what
 */
function leftOutNote({id}, what) {
  return note(`${what}. `, reportCommand(`--object ${id}`), ' lists them.');
}

/**
 * @param {Heap} heap
 * @param {HeapObject} object
 */
function linkTables(heap, object) {
  const {fieldsLeftOut, bytesLeftOut, retainersLeftOut} = object;
  /** @param {Link} row */
  const title = (row) => titleOf(row.object);
  /**
   * Retainers are often of one class, and only their paths tell them apart.
   * @param {Link} row
   */
  const retainerCell = (row) => {
    const path = make('code', 'path clue', pathBeside(row.object, object));
    return make('div', '', linkCell(row), row.object.holder && dress(path, {title: visible(pathOf(row.object))}));
  };
  /** @param {Link} row */
  const step = (row) => row.step;
  const retaining = bytesLeftOut ? `, retaining ${spellBytes(bytesLeftOut)}` : '';
  return make(
    'div',
    'link-tables',
    linkTable(
      'Retainers',
      [...waysUp(object), ...heap.otherRetainersOf(object)],
      [textColumn('From', title, retainerCell), codeColumn('As', step)],
      retainersLeftOut > 0 && leftOutNote(object, `And ${spellMany(retainersLeftOut, 'more retainer')}`),
    ),
    linkTable(
      'Fields',
      heap.fieldsOf(object),
      [codeColumn('Field', step), textColumn('Holds', title, linkCell)],
      fieldsLeftOut > 0 && leftOutNote(object, `And ${spellMany(fieldsLeftOut, 'more field')}${retaining}`),
    ),
  );
}

/**
 * @param {Heap} heap
 * @param {string} id
 * @returns {Content[]}
 */
export function describeObject(heap, id) {
  const object = heap.objectWithId(id);
  const command = reportCommand(`--object ${/^\d+$/.test(id) ? id : 'ID'}`);
  if (!object && heap.countInPage >= heap.data.facts.objects) return [note(`No object has the id ${id}.`)];
  if (!object) return [note(`No object in this page has the id ${id}. `, command, ' looks among all.')];
  const title = dress(make('h2', '', wrappable(titleOf(object))), {tabindex: -1});
  const top = [make('div', 'subject', title), objectFacts(heap, object)];
  if (!object.isInPage)
    return [...top, note('This page has no room for its fields and retainers. ', command, ' shows them.')];
  return [
    ...top,
    figures('facts', [['Path', pathLinks(object)]]),
    object.isGarbage && note(GARBAGE_NOTE),
    object.type === 'state' && note('These are the roots. Lua keeps alive all that they lead to.'),
    linkTables(heap, object),
  ];
}

// The Clusters tab: like objects, and what refers to them.

import {make, note, wrappable} from '../common/dom.js';
import {Table, tableWithDetails} from '../common/table.js';
import {numberColumn, textColumn} from '../common/table_columns.js';
import {spellCount} from '../common/units.js';
import {codeColumn, filtered, objectButton, openObject} from './columns.js';
import {GARBAGE_NOTE, tag} from './object_view.js';
import {weightOf} from './objects.js';
import {describeGroup, groupColumns} from './tables.js';
/** @import {Column} from '../common/table_columns.js' */
/** @import {Cluster, Retainer} from './data.js' */
/** @import {Heap} from './objects.js' */

/**
 * @param {Heap} heap
 * @param {Map<number, Cluster>} clusters By id.
 * @param {Cluster} cluster
 * @param {(other: Cluster) => void} choose
 */
function retainerTable({data, objects}, clusters, cluster, choose) {
  /** @param {Retainer} row */
  const fromCell = ({name, leads, cluster: id}) =>
    make(
      'div',
      'tagged',
      make('span', '', wrappable(name)),
      tag(leads && 'towards a root', 'leads'),
      tag(!clusters.has(id) && (leads ? 'skips to the roots' : 'opens one of its objects')),
    );
  /** @type {Column<Retainer>[]} */
  const columns = [
    numberColumn('References', (row) => row.references, spellCount),
    textColumn('From', (row) => row.name, fromCell),
    codeColumn('As', (row) => row.field),
  ];
  /** @param {Retainer} row */
  const onOpen = (row) => {
    const holder = clusters.get(row.cluster) ?? (row.leads && data.clusters.rows[0]);
    if (holder) choose(holder);
    else openObject(objects[row.object]);
  };
  return new Table({label: 'Retainers', columns, ...cluster.retainers, sorted: -1, onOpen}).element;
}

/** @param {Heap} heap */
export function clustersView(heap) {
  const {data, objects} = heap;
  const clusters = new Map(data.clusters.rows.map((cluster) => [cluster.id, cluster]));
  const rows = [...clusters.values()].sort((a, b) => weightOf(b) - weightOf(a));
  return tableWithDetails(
    {
      label: 'Clusters',
      columns: groupColumns(data, 'Cluster'),
      ...filtered('cluster', 'clusters', {...data.clusters, rows}),
      keyOf: ({id}) => String(id),
      layout: 'narrow-details',
    },
    (cluster, choose) => [
      ...describeGroup(cluster),
      make('h3', '', 'Path of most of its bytes'),
      make('p', '', make('code', 'path', cluster.path)),
      make('p', '', objectButton(objects[cluster.object], cluster.count > 1 ? 'Open an example' : 'Open the object')),
      make('h3', '', 'What refers to it'),
      objects[cluster.object].isGarbage
        ? note(GARBAGE_NOTE)
        : retainerTable(heap, clusters, cluster, choose),
    ],
  );
}

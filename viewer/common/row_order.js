// Which of a table's rows pass its filter, and in what order. The address keeps both.

import {readAddress, replaceAddress} from './address.js';
/** @import {TableOptions} from './table.js' */

/** @template Row */
export class RowOrder {
  /** @param {TableOptions<Row>} options */
  constructor(options) {
    const {name, columns} = options;
    this.options = options;
    this.rows = options.rows;
    this.column = options.sorted ?? 0;
    this.descending = true;
    this.sortName = name && `${name}.sort`;
    this.filterName = options.filterName ?? (name && `${name}.filter`);
    this.query = (this.filterName && readAddress(this.filterName)) ?? '';
    const order = this.sortName && readAddress(this.sortName);
    const column = columns.findIndex(({title}) => order === title || order === `-${title}`);
    if (column >= 0) this.arrange(column, order !== columns[column].title);
  }

  /**
   * @param {number} column
   * @param {boolean} descending
   */
  arrange(column, descending) {
    const {key, bySize} = this.options.columns[column];
    this.column = column;
    this.descending = descending;
    const sign = descending ? -1 : 1;
    const keyed = this.options.rows.map((row) => ({row, key: bySize ? Math.abs(Number(key(row))) : key(row)}));
    keyed.sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0));
    this.rows = keyed.map(({row}) => row);
  }

  /** @param {number} column The same one again turns the order round. */
  sort(column) {
    const {title, kind} = this.options.columns[column];
    this.arrange(column, column === this.column ? !this.descending : kind !== 'text');
    if (this.sortName) replaceAddress({[this.sortName]: `${this.descending ? '-' : ''}${title}`});
  }

  /** @param {string} query */
  filter(query) {
    this.query = query;
    if (this.filterName) replaceAddress({[this.filterName]: query});
  }

  /** @param {Row[]} rows */
  matching(rows = this.rows) {
    const query = this.query.toLowerCase();
    const texts = this.options.columns.filter(({kind}) => kind === 'text');
    return query ? rows.filter((row) => texts.some(({key}) => String(key(row)).toLowerCase().includes(query))) : rows;
  }

  /** @param {number} column */
  ariaSort(column) {
    return column !== this.column ? 'none' : this.descending ? 'descending' : 'ascending';
  }
}

// The JSON record that the writer has put into the page.

/**
 * @template Row
 * @typedef {{rows: Row[], omitted: number}} List
 */

export function readRecord() {
  return JSON.parse(document.getElementById('data')?.textContent ?? '');
}

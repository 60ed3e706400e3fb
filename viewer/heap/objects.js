// The page's objects, unpacked from their rows, with their fields and retainers.

/** @import {HeapData} from './data.js' */

/**
 * @typedef {object} HeapObject
 * @property {number} id
 * @property {string} type
 * @property {string} class
 * @property {string} name
 * @property {number} bytes
 * @property {number} retained
 * @property {number} external
 * @property {boolean} isGarbage
 * @property {boolean} isSteppedOver An upvalue that holds an object. Others show that object in its place.
 * @property {boolean} isInPage If not, it is only mentioned, and the rest is empty.
 * @property {number} unused
 * @property {string} site
 * @property {string} caller
 * @property {HeapObject} [dominator]
 * @property {HeapObject} [holder] The nearest object of the page on its best path.
 * @property {string} step The last step of that path.
 * @property {number} skipped How many objects lie between it and the holder.
 * @property {boolean} skipsUnlikeSteps
 * @property {number} fieldsLeftOut
 * @property {number} bytesLeftOut What those fields retain.
 * @property {number} retainersLeftOut
 */

/**
 * A field or a retainer.
 * @typedef {object} Link
 * @property {HeapObject} object Its other end.
 * @property {string} step
 * @property {string} [weakness]
 * @property {number} [steps] Only the retainer that leads towards a root has this.
 */

const WEAKNESSES = [undefined, 'weak', 'kept while its key lives'];

/** @param {{retained: number, external: number}} amounts */
export function weightOf({retained, external}) {
  return retained + external;
}

/**
 * The cells are those of lheap/export/html.h.
 * @param {number[]} cells
 * @param {string[]} texts
 * @returns {HeapObject}
 */
function unpackObject(cells, texts) {
  return {
    id: cells[0],
    type: texts[cells[1]],
    class: texts[cells[2]],
    name: texts[cells[3]],
    bytes: cells[4],
    retained: cells[5],
    external: cells[6],
    isGarbage: !!(cells[7] & 1),
    isSteppedOver: !!(cells[7] & 2),
    skipsUnlikeSteps: !!(cells[7] & 4),
    isInPage: cells.length > 8,
    unused: cells[8] ?? 0,
    site: texts[cells[9] ?? 0],
    caller: texts[cells[10] ?? 0],
    dominator: undefined,
    holder: undefined,
    step: texts[cells[13] ?? 0],
    skipped: cells[14] ?? 0,
    fieldsLeftOut: cells[15] ?? 0,
    bytesLeftOut: cells[16] ?? 0,
    retainersLeftOut: cells[17] ?? 0,
  };
}

/**
 * Heaviest first, and of equals `[2]` before `[10]`.
 * @param {Link} a
 * @param {Link} b
 */
function compareLinks(a, b) {
  const order = weightOf(b.object) - weightOf(a.object) || a.step.length - b.step.length;
  return order || Number(a.step > b.step) - Number(a.step < b.step);
}

/**
 * A string key says nothing more than the field that it names, if that is listed.
 * @param {Link[]} fields
 */
function withoutNamingKeys(fields) {
  const steps = new Set(fields.map(({step}) => step));
  /** @param {Link} link */
  const namesField = ({step, object: {type, name}}) =>
    step === 'key' && type === 'string' && (steps.has(`.${name}`) || steps.has(`[${JSON.stringify(name)}]`));
  return fields.filter((link) => !namesField(link));
}

export class Heap {
  /** @param {HeapData} data */
  constructor(data) {
    this.data = data;
    /** The rows of tables refer to objects by their places here. */
    this.objects = data.objects.map((cells) => unpackObject(cells, data.texts));
    this.inPage = this.objects.filter(({isInPage}) => isInPage);
    data.objects.forEach((cells, index) => {
      if (cells[11] >= 0) this.objects[index].dominator = this.objects[cells[11]];
      if (cells[12] >= 0) this.objects[index].holder = this.objects[cells[12]];
    });
    this.inPage.sort((a, b) => weightOf(b) - weightOf(a));
    // The heading does not count the stubs of a filtered snapshot either.
    this.countInPage = this.inPage.reduce((count, {bytes}) => count + Number(bytes > 0), 0);
  }

  /** @param {string} id */
  objectWithId(id) {
    const number = Number(id);
    return this.objects.find((object) => object.id === number);
  }

  /**
   * The references that have the object at one end, other than the last steps of best paths.
   * @param {HeapObject} object
   * @param {0 | 1} end 0 for those from it.
   */
  linksOf(object, end) {
    const {references, texts} = this.data;
    const index = this.objects.indexOf(object);
    /** @type {Link[]} */
    const links = [];
    for (let at = 0; at < references.length; at += 4) {
      if (references[at + end] !== index) continue;
      const other = this.objects[references[at + 1 - end]];
      if (other.isSteppedOver) continue;
      links.push({object: other, step: texts[references[at + 2]], weakness: WEAKNESSES[references[at + 3]]});
    }
    return links;
  }

  /** @param {HeapObject} object */
  fieldsOf(object) {
    const held = this.inPage.filter((each) => each.holder === object && !each.skipped && !each.isSteppedOver);
    const fields = [...held.map((each) => ({object: each, step: each.step})), ...this.linksOf(object, 0)];
    return withoutNamingKeys(fields).sort(compareLinks);
  }

  /**
   * Those that keep it alive come first. The one on its best path is left to `waysUp`.
   * @param {HeapObject} object
   */
  otherRetainersOf(object) {
    /** @param {Link} link */
    const isIdle = (link) => Number(!!link.weakness || link.object.isGarbage);
    return this.linksOf(object, 1).sort((a, b) => isIdle(a) - isIdle(b) || compareLinks(a, b));
  }
}

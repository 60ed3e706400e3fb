// Keys by which the address names things. They come from names, so a link also fits the page of another run.

/**
 * Things by key. One whose name is taken gets a number after it.
 * @template {{id: string}} Thing
 */
export class Keyring {
  constructor() {
    /** @type {Map<string, Thing>} */
    this.things = new Map();
    /** @type {Map<string, number>} */
    this.repeats = new Map();
  }

  /**
   * Sets the thing's `id`.
   * @param {string} name
   * @param {Thing} thing
   */
  add(name, thing) {
    for (thing.id = name; this.things.has(thing.id); thing.id = `${name}~${this.repeats.get(name)}`)
      this.repeats.set(name, (this.repeats.get(name) ?? 1) + 1);
    this.things.set(thing.id, thing);
    return thing;
  }

  /** @param {string | undefined} id */
  get(id) {
    return id === undefined ? undefined : this.things.get(id);
  }
}

/**
 * A few characters in place of a key, for where the address holds many.
 * @param {string} id
 */
export function shortKey(id) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < id.length; at++) hash = Math.imul(hash ^ id.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(36);
}

// What the reader of a profile has chosen, which the views share. Types only.

/** @import {LabelKey} from './labels.js' */
/** @import {Callable} from './profile.js' */
/** @import {Filter, Scope} from './scope.js' */

/**
 * @typedef {object} Session
 * @property {Scope} scope
 * @property {boolean} inverted
 * @property {Callable} [callable]
 * @property {LabelKey} [labelKey] The one that the table of labels is of.
 * @property {(change: Partial<Filter>) => void} narrow Changes the scope, and leaves the view to its caller.
 * @property {(tab: string) => void} open
 */

export {};

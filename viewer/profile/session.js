// What the views of a profile share: the scope that the address names.

import {goTo, readAddress, readAddressList} from '../common/address.js';
import {FILTER_NAMES, readFilter} from './filter.js';
import {Scope} from './scope.js';
/** @import {Changes} from '../common/address.js' */
/** @import {Profile} from './profile.js' */

function filterInAddress() {
  return JSON.stringify(FILTER_NAMES.map(readAddressList));
}

export class Session {
  /**
   * @param {Profile} profile
   * @param {(scope: Scope) => void} onRead
   */
  constructor(profile, onRead) {
    this.profile = profile;
    this.onRead = onRead;
    this.named = filterInAddress();
    /** Names the part of the profile that is shown, whatever the metric. */
    this.subject = '';
    this.scope = new Scope(profile, readFilter(profile));
  }

  /** Catches up with the address. */
  read() {
    if (this.named !== filterInAddress()) this.scope = new Scope(this.profile, readFilter(this.profile));
    this.named = filterInAddress();
    this.subject = JSON.stringify(FILTER_NAMES.filter((name) => name !== 'metric').map(readAddressList));
    this.onRead(this.scope);
  }

  /** The function that was chosen last, in any tab. */
  get callable() {
    const callable = this.profile.functionsById.get(readAddress('function'));
    return callable === this.profile.everything ? undefined : callable;
  }
}

/**
 * Shows a part of the profile that has just been picked, from its root.
 * @param {Changes} changes
 */
export function narrowTo(changes) {
  goTo({...changes, 'flame.zoom': ''});
}

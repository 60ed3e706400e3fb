// The one tooltip, which follows the pointer and stays inside the window.

import {dress, fill, make} from './dom.js';
/** @import {Content} from './dom.js' */

const tooltip = dress(make('div', 'tooltip'), {role: 'tooltip', hidden: ''});

/**
 * @param {Content[]} contents
 * @param {number} x
 * @param {number} y
 */
export function showTooltip(contents, x, y) {
  const gap = 14;
  if (!tooltip.isConnected) document.body.append(tooltip);
  fill(tooltip, contents);
  tooltip.hidden = false;
  const {width, height} = tooltip.getBoundingClientRect();
  const top = y + gap + height > innerHeight ? y - gap - height : y + gap;
  tooltip.style.translate = `${Math.max(0, Math.min(x + gap, innerWidth - width - gap))}px ${Math.max(0, top)}px`;
}

export function hideTooltip() {
  tooltip.hidden = true;
}

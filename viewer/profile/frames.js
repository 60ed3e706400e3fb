// Unpacks a profile's frames.

/** @import {Frame, ProfileData} from './data.js' */

const BAR_SIZE = 5;
const PERCENTILES = [500, 900, 990, 999, 1000];

/**
 * All that the page knows, in order of time.
 * @param {ProfileData} data
 * @returns {Frame[]}
 */
export function unpackFrames({bars, slowest}) {
  /** @type {Frame[]} */
  const frames = [...slowest];
  const known = new Set(slowest.map(({index}) => index));
  for (let at = 0, index = 0, end = 0; at < bars.length; at += BAR_SIZE) {
    const [step, gap, duration, gc, allocated] = bars.slice(at, at + BAR_SIZE);
    index += step;
    if (!known.has(index)) frames.push({index, start: end + gap, duration, gc, allocated});
    end += gap + duration;
  }
  return frames.sort((a, b) => a.index - b.index);
}

/**
 * @param {Frame} frame
 * @returns {boolean}
 */
export function hasStacks(frame) {
  return 'shares' in frame;
}

/**
 * By nearest rank, as the record's own are.
 * @param {Frame[]} frames
 * @returns {ProfileData['percentiles']}
 */
export function percentilesOf(frames) {
  /** @param {'duration' | 'gc' | 'allocated'} field */
  const ranks = (field) => {
    const values = Float64Array.from(frames, (frame) => frame[field]).sort();
    return PERCENTILES.map((perThousand) => values[Math.ceil((values.length * perThousand) / 1000) - 1]);
  };
  return {frames: frames.length, duration: ranks('duration'), gc: ranks('gc'), allocated: ranks('allocated')};
}

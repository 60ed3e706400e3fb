// The heading of a profile's report: its totals, and what the reader should know before trusting them.

import {spellBytes, spellCount, speller, spellMany, spellTime} from '../common/units.js';
import {noiseRemark, spellComparison} from './comparison.js';
import {PEAK_METRIC} from './size_view.js';
/** @import {Content} from '../common/dom.js' */
/** @import {Heading} from '../common/shell.js' */
/** @import {ProfileData} from './data.js' */

const ENOUGH_SAMPLES = 100;

/**
 * @param {ProfileData} data
 * @param {Content} noiseMarks Says where noise is marked, which depends on the filter.
 * @returns {Heading}
 */
export function profileHeading(data, noiseMarks) {
  const {kind, isDiff, samples, suspended, nodes, functions, labels, labelSets, cells} = data;
  /** @type {(metric: number, total: number, suspended?: boolean) => string} */
  const spell = (metric, total, part) =>
    isDiff ? spellComparison(data, metric, total, part) : speller(data.metrics[metric].unit, false)(total);
  const totals = data.metrics.map(({total}, metric) => spell(metric, total));
  const isSplit = suspended !== 0 || Boolean(data.comparison?.suspended[0]);
  const isAlloc = kind === 'alloc';
  const isSampled = !isDiff && data.interval > 0;
  const subject = {cpu: 'CPU', wall: 'Wall-clock', alloc: 'Allocation'}[kind];
  return {
    title: data.title,
    subject: `${subject} ${isDiff ? 'diff' : 'profile'}`,
    figures: [
      [{cpu: 'CPU time', wall: 'Wall time', alloc: 'Allocated'}[kind], !isSplit && totals[0]],
      ['Running', isSplit && spell(0, data.metrics[0].total - suspended, false)],
      ['Suspended', isSplit && spell(0, suspended, true)],
      ['Blocks', isAlloc && totals[1]],
      ['Not yet freed', isAlloc && totals[2]],
      [data.addsPeaks ? 'Sum of peaks' : 'Peak', isAlloc && (totals[PEAK_METRIC] ?? 'Not recorded')],
      ['Samples', isSampled && spellCount(samples)],
      ['Rate', isSampled && !isAlloc && samples > 0 && `${spellCount(data.rate)} Hz`],
      ['Frames', data.frameCount > 0 && spellCount(data.frameCount)],
      ['Elapsed', !isDiff && spellTime(data.duration)],
    ],
    warnings: [
      ...data.warnings,
      data.whyEmpty.trim(),
      data.unknownName !== undefined && `Nothing in this page is named '${data.unknownName}'.`,
      isSampled &&
        !data.whyEmpty &&
        samples < ENOUGH_SAMPLES &&
        `Too few samples to trust small shares: ${samples}. Profile a longer run.`,
      data.dropped > 0 && `Samples dropped: ${spellCount(data.dropped)}.`,
    ],
    remarks: [
      data.filters && `Filtered by ${data.filters}, so this is only a part of the profile.`,
      isDiff && 'Red grew and blue shrank, and width is how much changed.',
      isDiff && `Percentages are of ${data.comparison ? "the base's total" : 'all that changed'}.`,
      noiseRemark(data),
      noiseMarks,
      isSampled && isAlloc && `Estimated from one sample in about ${spellBytes(data.interval)}.`,
      data.addsPeaks && 'Each state is shown at its own peak, and those may have come at different times.',
      data.slowFrames > 0 && `Stacks are kept only for frames over ${spellTime(data.slowFrames)}.`,
      nodes.omitted > 0 &&
        `To keep this page small, the smallest calls of the tree, ${spellCount(nodes.omitted)} in all, are folded ` +
          'into their callers.',
      functions.omitted > 0 && `Some functions, ${spellCount(functions.omitted)} in all, are left out with them.`,
      labels.omitted > 0 && `The lightest values of labels, ${spellCount(labels.omitted)} in all, are left out.`,
      labelSets.omitted > 0 &&
        `A filter by label or zone misses the ${spellMany(labelSets.omitted, 'lightest combination')} of them.`,
      cells.omitted > 0 && 'With a filter by label or zone, the smallest amounts are folded into one box.',
    ],
  };
}

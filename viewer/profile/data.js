// The record that core/profile/export/html*.c write into the page. Types only.
// Times are nanoseconds. Lists come heaviest first, and a parent before its children.

/** @import {List} from '../common/record.js' */
/** @import {Unit} from '../common/units.js' */

/**
 * @typedef {{name: string, unit: Unit, total: number, magnitude: number}} Metric
 * @typedef {{name: string, self: number}} BreakdownRow
 * @typedef {{index: number, start: number, duration: number, gc: number, allocated: number}} Frame
 */

/**
 * A place is four numbers: node, line, type and set of labels. Line -1 says that the amount lies
 * somewhere below that node. Sets count from 1, and 0 is any that is not in the record.
 * A share is a place and the first two metrics. A frame's zone is its row, count, total and longest.
 * @typedef {Frame & {totals: number[], shares: List<number>, zones: List<number>}} SlowFrame
 */

/**
 * Charges are each metric's running amount, then each metric's suspended amount if the profile has any.
 * A label is its key, given as a function's source is; its value, or false for the samples without
 * one; and its charges. A zone is its name and its charges, then any count, total and longest.
 * A set is the rows of its labels, those of its zones, and its charges.
 * @typedef {[string | number, string | false, number[]]} LabelRecord
 * @typedef {[string, number[], ...number[]]} ZoneRecord
 * @typedef {[number[], number[], number[]]} SetRecord
 */

/**
 * Name, source, owner, kind, line, each metric's self, then each metric's total. A source or an
 * owner that has been spelled before is given by its number among those spelled.
 * @typedef {[string, string | number, string | number, string, number, ...number[]]} FunctionRecord
 */

/**
 * Slice N has the samples that ended after N widths and no later than N + 1. Its record is N, the time and
 * the samples that the page has no room for, then for each cell a place, its time and its samples. A place
 * is a list, or if it has been spelled before, its number among those spelled.
 * @typedef {{width: number, samples: number, slices: (number | number[])[][]}} TimelineRecord
 */

/**
 * @typedef {object} SourceRecord
 * @property {number} function One that the file defines.
 * @property {number[]} bodies Pairs of a function and its last line.
 * @property {(string | number)[]} lines A number says which line comes next.
 */

/**
 * @typedef {object} Comparison What a diff knows of its runs. The first three lists are by metric.
 * @property {number} baseRuns
 * @property {number} newRuns
 * @property {number[]} running With the next, the base's mean total.
 * @property {number[]} suspended
 * @property {number[]} margins How much of the change in the total may be noise.
 * @property {Record<'functions' | 'nodes' | 'lines', number[]>} [noise] For each of those, a bit for each of its
 *   amounts that is within the noise. The rows of one line count as one.
 */

/**
 * @typedef {object} ProfileData
 * @property {'cpu' | 'wall' | 'alloc'} kind
 * @property {string} title
 * @property {string} view The one to open with, or empty.
 * @property {string} labelKey The one to open with, or empty.
 * @property {number} metric The one to open with.
 * @property {number} [chosenFunction] The one to open with.
 * @property {string} [unknownName] Was asked for instead, but the page has no function of that name.
 * @property {boolean} sortsByTotal
 * @property {boolean} isByFile Whether each function stands for a whole file.
 * @property {boolean} isDiff
 * @property {Comparison} [comparison]
 * @property {number} duration
 * @property {number} interval 0 if every allocation was recorded.
 * @property {number} suspended The part of the time that coroutines waited.
 * @property {number} samples Of running code.
 * @property {number} rate
 * @property {number} dropped
 * @property {number} slowFrames Unless 0, only longer frames have stacks.
 * @property {number} frameCount
 * @property {boolean} addsPeaks Whether the peak is the sum of several states' own.
 * @property {string} filters Unless empty, those that the profile has passed, in words.
 * @property {string} whyEmpty Unless empty, why a filter left nothing.
 * @property {string[]} warnings
 * @property {Metric[]} metrics Of allocations, the peak is the fifth, if there is one.
 * @property {number[]} heapSizes For each moment, oldest first: time, bytes and live bytes.
 * @property {string[]} typeNames
 * @property {List<BreakdownRow>[]} types By metric.
 * @property {List<BreakdownRow>[]} owners By metric.
 * @property {List<FunctionRecord>} functions
 * @property {List<number>} nodes For each: parent, function, each self, each total.
 * @property {List<number | string>} lines For each: function, line, 1 if it is suspended there, the owner that
 *   it ran for, given as a function's is, and each self.
 * @property {List<LabelRecord>} labels
 * @property {List<ZoneRecord>} zones
 * @property {List<SetRecord>} labelSets
 * @property {List<number>} cells For each: a place, each self. None without labels.
 * @property {List<SourceRecord>} sources
 * @property {{frames: number, duration: number[], gc: number[], allocated: number[], caveat?: string}} percentiles
 * @property {number} framesABar A bar is the slowest of so many frames.
 * @property {number[]} bars In order of time. For each: its index less that of the one before, the time since
 *   that one ended, duration, gc and allocated.
 * @property {SlowFrame[]} slowest
 * @property {TimelineRecord} [timeline]
 */

export {};

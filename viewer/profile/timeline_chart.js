// The chart of a timeline. Each bar is divided among the main branches of the call tree, which shows a run's phases.

import {figures, make} from '../common/dom.js';
import {legendOf} from '../common/icicle.js';
import {spellShare, spellTime} from '../common/units.js';
import {Scope} from './scope.js';
import {SpanChart} from './span_chart.js';
import {SUM_SIZE} from './timeline.js';
/** @import {Callable} from './profile.js' */
/** @import {Span, Timeline} from './timeline.js' */

const PIXELS_A_SLICE = 7;
const MOST_PHASES = 5;
const SMALLEST_PHASE = 0.03;
const PASSED_ON = 0.85;

/**
 * Splits the heaviest branch into its callees for as long as that gives few enough. Returns their functions.
 * @param {Scope} scope
 */
function findPhases({profile, weights}) {
  const least = SMALLEST_PHASE * weights[0];
  /** @param {number[]} nodes */
  const functionsOf = (nodes) => [...new Set(nodes.map((node) => profile.callables[node]))];
  /** @param {number} node */
  const branchesOf = (node) => profile.children(node).filter((child) => weights[child] > least);
  /** @param {number} a @param {number} b */
  const heavierFirst = (a, b) => weights[b] - weights[a];
  let nodes = branchesOf(0).sort(heavierFirst);
  for (;;) {
    // A branch that spends much itself is a phase as it is.
    const split = nodes.find(
      (node) => branchesOf(node).reduce((sum, child) => sum + weights[child], 0) > PASSED_ON * weights[node],
    );
    const next = split && nodes.flatMap((node) => (node === split ? branchesOf(node) : node)).sort(heavierFirst);
    if (!next || (nodes.length > 1 && functionsOf(next).length > MOST_PHASES)) break;
    nodes = next;
  }
  return functionsOf(nodes).slice(0, MOST_PHASES);
}

/**
 * For each place of the timeline: its phase, the one after the last for all else, or -1 if the filter excludes it.
 * @param {Scope} scope
 * @param {Timeline} timeline
 * @param {Callable[]} phases
 */
function phasesOfPlaces(scope, {places}, phases) {
  const {profile} = scope;
  const nearest = profile.nearest((callable) => phases.includes(callable));
  return places.map(([node, , , set]) => {
    if (!scope.includes(node) || !scope.includesSet(profile.labels.sets[set])) return -1;
    return nearest[node] ? phases.indexOf(profile.callables[nearest[node]]) : phases.length;
  });
}

/**
 * @param {Timeline} timeline
 * @param {Span} span
 * @param {number[]} times By phase.
 * @param {[string, string][]} tones By phase, each with its name.
 */
function timelineBar(timeline, span, times, tones) {
  const total = times.reduce((sum, time) => sum + time, 0);
  const parts = times.map((time, phase) => {
    const part = make('i', tones[phase][0]);
    part.style.height = `${(100 * time) / (total || 1)}%`;
    return time > 0 && part;
  });
  /** @type {[string, string | false][]} */
  const facts = times.map((time, phase) => [tones[phase][1], time > 0 && spellShare(time, total)]);
  return {
    span,
    element: make('div', 'bar phases', ...parts),
    height: Math.min(1, total / ((span.to - span.from) * timeline.width)),
    text: `${timeline.spell(span)}, ${spellTime(total)}`,
    describe: () => [make('b', '', timeline.spell(span)), figures('facts', [['Sampled', spellTime(total)], ...facts])],
  };
}

/**
 * @param {Scope} chosen
 * @param {Timeline} timeline
 * @param {(stretch: Span | undefined) => void} onCut
 */
export function timelineChart({profile, filter}, timeline, onCut) {
  const shown = filter.stretch ?? timeline.whole;
  const scope = new Scope(profile, {...filter, metric: 0, frame: undefined, stretch: shown, suspended: undefined});
  const phases = findPhases(scope);
  const phaseOf = phasesOfPlaces(scope, timeline, phases);
  /** @type {[string, string][]} */
  const tones = phases.map(({name}, phase) => [`phase-${phase + 1}`, name]);
  tones.push(['phase-other', 'Other']);
  const slices = timeline.within(shown);
  const showsDropped = scope.includes(0) && scope.includesSet(undefined);
  /** @param {Span[]} spans */
  const draw = (spans) => {
    let next = 0;
    const bars = spans.map((span) => {
      const times = tones.map(() => 0);
      for (; slices[next]?.index < span.to; next++) {
        const {sums, dropped} = slices[next];
        if (showsDropped) times[phases.length] += dropped[0];
        for (let at = 0; at < sums.length; at += SUM_SIZE)
          if (phaseOf[sums[at]] >= 0) times[phaseOf[sums[at]]] += sums[at + 1];
      }
      return timelineBar(timeline, span, times, tones);
    });
    return {bars, rules: [], remark: 'Height is the share of the time that was sampled'};
  };
  return new SpanChart({
    label: 'Samples over time',
    whole: timeline.whole,
    shown,
    barPixels: PIXELS_A_SLICE,
    draw,
    onZoom: onCut,
    onEnter: (bar) => bar && onCut(bar.span),
    ends: [`${timeline.secondsOf(shown.from)} s`, `${timeline.secondsOf(shown.to)} s`],
    legend: legendOf(tones),
    resetLabel: 'Whole run',
  });
}

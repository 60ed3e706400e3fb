// Summarise a .trace the way DevTools' Performance panel imports it.
// usage: trace-summary.mjs FILE        exit: 0 ok, 1 rejected, 2 usage
// Prints a list of processes. Each has its threads' slices as DevTools has nested them, and the
// asynchronous events that it has paired. Times are in microseconds.
import {readFileSync} from 'node:fs';
import './old-node.mjs';

const {DevTools} = await import('chrome-devtools-mcp/out/Default/gen/src/third_party/index.js');

if (process.argv.length !== 3) {
  console.error('usage: trace-summary.mjs FILE');
  process.exit(2);
}

function listSlices(nodes, path, slices) {
  for (const {entry, children} of nodes) {
    const stack = [...path, entry.name];
    slices.push({stack: stack.join(';'), start: entry.ts, length: entry.dur, args: entry.args});
    listSlices(children, stack, slices);
  }
  return slices;
}

try {
  const T = DevTools.TraceEngine;
  const {traceEvents} = JSON.parse(new TextDecoder('utf-8', {fatal: true}).decode(readFileSync(process.argv[2])));
  const model = T.TraceModel.Model.createWithAllHandlers();
  await model.parse(traceEvents, {metadata: {}});
  const {Meta, Renderer} = model.parsedTrace().data;
  const processes = [...Meta.processNames].map(([pid, {args}]) => {
    const own = traceEvents.filter(event => event.pid === pid);
    const threads = {};
    let nested = 0;
    for (const {name, tree} of Renderer.processes.get(pid)?.threads.values() ?? []) {
      if (!name) continue;
      threads[name] = listSlices(tree.roots, [], []);
      nested += threads[name].length;
    }
    // DevTools leaves out a slice that overlaps another.
    if (nested !== own.filter(event => event.ph === 'X').length) throw new Error('some slices do not nest');
    const pairs = T.Helpers.Trace.createMatchedSortedSyntheticEvents(own.filter(event => 'be'.includes(event.ph)));
    return {name: args.name, threads, pairs: pairs.map(({name, ts, dur}) => ({name, start: ts, length: dur}))};
  });
  console.log(JSON.stringify(processes, null, 1));
} catch (error) {
  console.error(`trace-summary: ${error.message}`);
  process.exitCode = 1;
}

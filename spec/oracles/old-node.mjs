// What DevTools' bundles need and Node 18 or 20 lacks. Import this before them, in every thread.
import {register} from 'node:module';

const supply = (owner, name, value) => {
  if (!owner[name]) Object.defineProperty(owner, name, {value, writable: true, configurable: true});
};

supply(Promise, 'withResolvers', () => {
  const resolvers = {};
  resolvers.promise = new Promise((resolve, reject) => Object.assign(resolvers, {resolve, reject}));
  return resolvers;
});
supply(Array.prototype, 'toSorted', function (compare) {
  return [...this].sort(compare);
});

// Node 18 rejects the v flag of regular expressions and the unit "microsecond". The bundles use
// them only to lay out text, which the oracles never ask for.
const HOOKS = String.raw`export async function load(url, context, next) {
  const loaded = await next(url, context);
  if (!url.includes('/third_party/')) return loaded;
  const source = String(loaded.source)
    .replace(/= \/.*\/v;$/gm, '= null;')
    .replaceAll('unit: "microsecond"', 'unit: "millisecond"');
  return {...loaded, source};
}`;
if (parseInt(process.versions.node) < 20) {
  process.env.YARGS_MIN_NODE_VERSION = '18';
  register(`data:text/javascript,${encodeURIComponent(HOOKS)}`);
}

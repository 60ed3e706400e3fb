// Times the JavaScript counterpart of a workload in workloads.lua.
// usage: node_worker.mjs WORKLOAD; prints seconds for a step

/** @typedef {{step: () => unknown, surround: (body: () => void) => void}} Workload */
/** @typedef {{left: Tree, right: Tree} | {left: null, right: null}} Tree */

/** @type {(n: number) => number} */
const fibonacci = n => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));
const recursion = () => fibonacci(21);

const items = Array.from({length: 50}, (_, id) =>
  ({id, name: `item "${id}"`, price: id + 0.25, tags: ['new', 'sale'], stocked: true}));

// dkjson is Lua, so these two do not hand the whole job to the built-in JSON object.
/** @type {(value: unknown) => string} */
function encode(value) {
  if (Array.isArray(value)) return `[${value.map(encode).join(',')}]`;
  if (value && typeof value === 'object')
    return `{${Object.entries(value).map(([key, item]) => `${encode(key)}:${encode(item)}`).join(',')}}`;
  return typeof value === 'string' ? `"${value.replace(/["\\]/g, '\\$&')}"` : String(value);
}

/** @type {(text: string) => unknown} */
function decode(text) {
  const tokens = text.match(/"(?:\\.|[^"\\])*"|[[\]{}]|[\w.+-]+/g) ?? [];
  let next = 0;
  /** @type {() => unknown} */
  function value() {
    const token = tokens[next++];
    if (token[0] === '"') return token.slice(1, -1).replace(/\\(.)/g, '$1');
    if (token !== '[' && token !== '{') return token === 'true' || Number(token);
    /** @type {any} */
    const container = token === '[' ? [] : {};
    while (tokens[next] !== ']' && tokens[next] !== '}')
      container[token === '[' ? container.length : value()] = value();
    next++;
    return container;
  }
  return value();
}

/** @type {(depth: number) => Tree} */
const grow = depth =>
  depth === 0 ? {left: null, right: null} : {left: grow(depth - 1), right: grow(depth - 1)};
/** @type {(tree: Tree) => number} */
const count = tree => (tree.left ? 1 + count(tree.left) + count(tree.right) : 1);

/** @returns {Generator<number, never, number>} */
function* echo() {
  for (let ball = 0; ; ) ball = yield ball + 1;
}

function pingPong() {
  const partner = echo();
  let ball = 0;
  for (let turn = 0; turn < 20000; turn++) ball = partner.next(ball).value;
  return ball;
}

/** @type {Workload['surround']} */
const directly = body => body();

/** @type {(body: () => void, depth?: number) => void} */
const deepInTheStack = (body, depth = 10000) => (depth === 0 ? body() : deepInTheStack(body, depth - 1));

/** @type {Workload['surround']} */
function amongGenerators(body) {
  const crowd = Array.from({length: 100000}, echo);
  crowd.forEach(generator => generator.next(0));
  body();
  crowd[0].next(0);
}

function concatenation() {
  let text = '';
  for (let index = 0; index < 5000; index++) text = ['item ', index, ', ', text.length].join('');
  return text;
}

const closures = () => Array.from({length: 10000}, (_, index) => () => index).reduce((sum, get) => sum + get(), 0);

/** @type {Record<string, Workload>} */
const WORKLOADS = {
  'recursion': {step: recursion, surround: directly},
  'dkjson': {step: () => decode(encode(items)), surround: directly},
  'binary trees': {step: () => count(grow(12)), surround: directly},
  'concatenation': {step: concatenation, surround: directly},
  'closures': {step: closures, surround: directly},
  'trees, resumed from C': {step: () => count(grow(12)), surround: amongGenerators},
  'dkjson, resumed from C': {step: () => decode(encode(items)), surround: amongGenerators},
  'ping-pong': {step: pingPong, surround: directly},
  'depth 10,000': {step: recursion, surround: deepInTheStack},
  '100,000 coroutines': {step: pingPong, surround: amongGenerators},
};
const workload = WORKLOADS[process.argv[2]];

/** @type {(milliseconds: number) => number} */
function repeatFor(milliseconds) {
  const began = performance.now();
  let steps = 0;
  for (; performance.now() - began < milliseconds; steps++) workload.step();
  return (performance.now() - began) / 1000 / steps;
}

workload.surround(() => {
  repeatFor(80); // for the compiler to settle
  console.log(repeatFor(50));
});

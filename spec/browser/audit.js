// Runs inside a report, and lists what a reader could not make out there. It knows few of the viewer's classes, so
// that it covers new views too.

const LEAST_CONTRAST = 4.5;
const LEAST_FOCUS_CONTRAST = 3;
const FEWEST_CHARACTERS = 8;
const FEWEST_BOX_CHARACTERS = 3;
const SMALLEST_PANE = {width: 240, height: 100};
const AMOUNT = /^[-+−±<]?\d[\d.,]*( ?(%|[kMGT]?B|[mµn]?s|min|h|Hz))?$/;
const FOCUSABLE = 'button:enabled, input, a[href], summary, [tabindex]';
const CLEAR = [0, 0, 0, 0];
const WHITE = [1, 1, 1, 1];

function remembering(compute) {
  const known = new Map();
  const recall = (key) => known.get(key) ?? known.set(key, compute(key)).get(key);
  return Object.assign(recall, {forget: () => known.clear()});
}

const styleOf = remembering((element) => getComputedStyle(element));
const all = (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility());

function* lineage(element) {
  for (let at = element; at; at = at.parentElement) yield at;
}

function nameOf(element, text = element.textContent) {
  const tags = [...lineage(element)].slice(0, 3).map((at) => [at.localName, ...at.classList].join('.'));
  return `${tags.reverse().join(' > ')} "${text.slice(0, 40)}"`;
}

// Colours

const canvas = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});

// Any CSS colour as red, green, blue and alpha from 0 to 1, the first three multiplied by the last.
const colourOf = remembering((css) => {
  canvas.clearRect(0, 0, 1, 1);
  canvas.fillStyle = css;
  canvas.fillRect(0, 0, 1, 1);
  const [red, green, blue, alpha] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255);
  return [red * alpha, green * alpha, blue * alpha, alpha];
});

const over = (top, bottom) => top.map((part, index) => part + (1 - top[3]) * bottom[index]);

function luminance(colour) {
  const [red, green, blue] = colour.map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

// How a style paints: each colour that its background has somewhere, and what it then does to all that it holds.
const paintOf = remembering((style) => {
  const plain = colourOf(style.backgroundColor);
  const stops = [...new Set(style.backgroundImage.match(/\b(rgba?|color|oklab|oklch)\([^)]*\)/g))];
  const brightness = style.filter === 'none' ? 1 : Number(/^brightness\(([\d.]+)\)$/.exec(style.filter)?.[1]);
  if (Number.isNaN(brightness)) throw new Error(`cannot tell the colours under ${style.filter}`);
  const opacity = Number(style.opacity);
  return {
    grounds: stops.length ? stops.map((stop) => over(colourOf(stop), plain)) : [plain],
    finish: (colour) =>
      colour.map((part, index) => opacity * (index < 3 ? Math.min(colour[3], part * brightness) : part)),
  };
});

// The lowest contrast between ink and whatever is behind it. The styles are innermost first.
function contrastOf(ink, styles) {
  let pairs = [[colourOf(ink), CLEAR]];
  for (const {grounds, finish} of styles.map(paintOf))
    pairs = pairs.flatMap((pair) => grounds.map((ground) => pair.map((colour) => finish(over(colour, ground)))));
  const ratios = pairs.map((pair) => {
    const [one, other] = pair.map((colour) => luminance(over(colour, WHITE)) + 0.05);
    return Math.max(one / other, other / one);
  });
  return Math.min(...ratios);
}

function textNodes() {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  return nodes.filter((node) => node.data.trim() && node.parentElement.checkVisibility({visibilityProperty: true}));
}

function* inks() {
  const stylesOf = (element) => [...lineage(element)].map(styleOf);
  for (const element of new Set([...textNodes().map((node) => node.parentElement), ...all('input')]))
    yield {element, styles: stylesOf(element)};
  for (const element of all('input[placeholder]'))
    yield {element, styles: [getComputedStyle(element, '::placeholder'), ...stylesOf(element)]};
  for (const {selectorText} of styleRules().filter(({style}) => /"[^" ]/.test(style.content))) {
    const [pseudo] = /::\w+/.exec(selectorText);
    for (const element of all(selectorText.replace(/::\w+/g, '')).slice(0, 20)) {
      const style = getComputedStyle(element, pseudo);
      const isOutside = style.position === 'absolute' && parseFloat(style.top) < 0;
      yield {element, styles: [style, ...stylesOf(isOutside ? element.parentElement : element)]};
    }
  }
}

function styleRules(parent = document.styleSheets[0]) {
  return [...parent.cssRules].flatMap((rule) => (rule.selectorText ? [rule] : rule.cssRules ? styleRules(rule) : []));
}

// Makes a pseudo-class hold for all `targets` at once, with its own specificity. Returns a function that undoes it.
function force(pseudoClass, targets) {
  const rules = styleRules().filter(({selectorText}) => selectorText.includes(pseudoClass));
  const selectors = rules.map(({selectorText}) => selectorText);
  const always = `:where(${targets}):not(.never)`;
  for (const rule of rules) rule.selectorText = rule.selectorText.replaceAll(pseudoClass, always);
  return () => rules.forEach((rule, index) => (rule.selectorText = selectors[index]));
}

// A page has only some of the tones, so this copies each kind of box into all. Returns a function that undoes it.
function addEveryTone() {
  const tones = styleRules()
    .filter(({selectorText, style}) => /^\.[\w-]+$/.test(selectorText) && style.getPropertyValue('--hue'))
    .map(({selectorText}) => selectorText.slice(1));
  const boxes = all('.box').filter((box) => box.textContent);
  const kindOf = (box) => [...box.classList].filter((name) => !tones.includes(name)).join(' ');
  const kinds = new Map(boxes.map((box) => [kindOf(box), box]));
  const copies = [...kinds].flatMap(([kind, box]) =>
    tones.flatMap((tone) =>
      [0, 1].map((shade) => {
        const copy = box.parentElement.appendChild(box.cloneNode(true));
        copy.className = `${kind} ${tone}`;
        copy.style.setProperty('--shade', shade);
        return copy;
      }),
    ),
  );
  return () => copies.forEach((copy) => copy.remove());
}

function* faintText(state) {
  for (const {element, styles} of inks()) {
    const contrast = contrastOf(styles[0].color, styles);
    if (contrast < LEAST_CONTRAST) yield `contrast: ${contrast.toFixed(2)} in ${nameOf(element)}${state}`;
  }
}

function* faintFocus() {
  const isOutlined = (element) => styleOf(element).outlineStyle !== 'none';
  for (const control of all(FOCUSABLE)) {
    // A large area may show its focus on its heading.
    const parts = isOutlined(control) ? [] : [...control.querySelectorAll(`:not(${FOCUSABLE})`)];
    const element = parts.find(isOutlined) ?? control;
    const {outlineColor, outlineOffset} = styleOf(element);
    const ground = parseFloat(outlineOffset) < 0 ? element : element.parentElement;
    const contrast = isOutlined(element) ? contrastOf(outlineColor, [...lineage(ground)].map(styleOf)) : 1;
    if (contrast < LEAST_FOCUS_CONTRAST) yield `focus: ${contrast.toFixed(2)} around ${nameOf(element)}`;
  }
}

function whileForcing(pseudoClass, targets, check) {
  const undo = force(pseudoClass, targets);
  paintOf.forget();
  const faults = [...check()];
  undo();
  return faults;
}

export function colourFaults() {
  const removeTones = addEveryTone();
  const {dataset} = document.documentElement;
  const {theme: first} = dataset;
  const faults = ['light', 'dark'].flatMap((theme) => {
    dataset.theme = theme;
    paintOf.forget();
    const found = [
      ...faintText(''),
      ...whileForcing(':hover', '*', () => faintText(', hovered')),
      ...whileForcing(':focus-visible', FOCUSABLE, faintFocus),
    ];
    return found.map((fault) => `${fault}, ${theme}`);
  });
  dataset.theme = first;
  removeTones();
  return faults.sort();
}

// Sizes

// The part of the page in which an element's contents show. Scrolling down is expected, but not scrolling sideways.
const windowOf = remembering((element) => {
  if (!element) return {left: 0, right: document.documentElement.clientWidth, bottom: Infinity};
  const outer = windowOf(element.parentElement);
  const {overflowX, overflowY} = styleOf(element);
  if (overflowX === 'visible' && overflowY === 'visible') return outer;
  const {left, right, bottom} = element.getBoundingClientRect();
  return {
    left: Math.max(outer.left, left),
    right: Math.min(outer.right, right),
    bottom: overflowY === 'auto' ? Infinity : bottom,
  };
});

// How many lines a node's text has from `start` on, how wide they are in all, and how much of that width shows.
function measure(node, start = 0) {
  const range = new Range();
  range.setStart(node, start);
  range.setEnd(node, node.length);
  const view = windowOf(node.parentElement);
  const lines = new Map();
  // Chromium gives a line that ends in an ellipsis twice: whole, and as it is cut.
  for (const piece of range.getClientRects()) {
    const {left, right} = lines.get(piece.top) ?? piece;
    if (piece.top < view.bottom - 2)
      lines.set(piece.top, {left: Math.min(left, piece.left), right: Math.max(right, piece.right)});
  }
  const sum = (width) => [...lines.values()].reduce((total, line) => total + Math.max(0, width(line)), 0);
  return {
    lines: lines.size,
    whole: sum(({left, right}) => right - left),
    shown: sum(({left, right}) => Math.min(right, view.right) - Math.max(left, view.left)),
  };
}

function* cutText() {
  // Source code keeps its lines, and scrolls.
  for (const node of textNodes().filter((node) => !node.parentElement.closest('.line code'))) {
    const {data, parentElement: element} = node;
    const {lines, whole, shown} = measure(node);
    const isCut = shown < whole - 1;
    if (AMOUNT.test(data)) {
      const isSpilled = styleOf(element).display === 'block' && element.scrollWidth > element.clientWidth + 1;
      if (isCut || isSpilled || lines > 1) yield `number: ${nameOf(element, data)} is clipped`;
      continue;
    }
    // A box is as wide as its amount, whatever its name.
    const isBox = !!element.closest('.box');
    if (isBox && !shown) continue;
    const characters = (data.length * shown) / whole / lines;
    if (isCut ? characters < (isBox ? FEWEST_BOX_CHARACTERS : FEWEST_CHARACTERS) : isCrumbled(data, lines))
      yield `name: ${nameOf(element, data)} has ${Math.floor(characters)} characters to a line`;
    const place = isCut && !isBox && /:\d+$/.exec(data);
    const end = place && measure(node, place.index);
    if (end && end.shown < end.whole - 1) yield `number: ${nameOf(element, data)} has lost its line number`;
  }
}

// The first and the last line may be short for want of text, and not of room.
function isCrumbled(text, lines) {
  return lines > 2 && text.length / (lines - 1) < FEWEST_CHARACTERS;
}

function* smallPanes() {
  for (const pane of all('.pane, .scroller')) {
    const {clientWidth: width, clientHeight: height, scrollHeight} = pane;
    const hides = scrollHeight > height + 1;
    const scrolls = styleOf(pane).overflowY === 'auto';
    if (width < SMALLEST_PANE.width || (hides && (!scrolls || height < SMALLEST_PANE.height)))
      yield `pane: ${nameOf(pane)} is ${width} by ${height}, and holds ${scrollHeight}`;
  }
}

function* wideThings() {
  for (const element of [document.documentElement, ...all('.pane, .scroller, .table')]) {
    const excess = element.scrollWidth - element.clientWidth;
    if (excess > 1) yield `overflow: ${nameOf(element)} is ${excess} pixels too wide`;
  }
}

export function layoutFaults() {
  return [...cutText(), ...smallPanes(), ...wideThings()];
}

// Makes elements. A string becomes a text node here and nowhere else, and is never parsed.

/** @typedef {Node | string | false | null | undefined} Content */

// Controls, and the marks that reorder the text around them. Tabs stay, for source code.
const UNSEEN = /[^\P{Cc}\t]|[\u2028-\u202e\u2066-\u2069]/gu;

/** @param {string} text */
export function visible(text) {
  return text.replace(UNSEEN, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u{${code}}` : `\\x${code.padStart(2, '0')}`;
  });
}

/**
 * @param {Element} parent
 * @param {Content[]} contents
 */
export function fill(parent, contents) {
  parent.replaceChildren();
  for (const content of contents) {
    if (content) parent.append(typeof content === 'string' ? visible(content) : content);
  }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Content} contents
 */
export function make(tag, className, ...contents) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  fill(element, contents);
  return element;
}

/**
 * Text for a place where lines wrap. A list of keys may break after its commas, and an option not after its dashes.
 * @param {string} text
 * @returns {Content}
 */
export function wrappable(text) {
  const pieces = text.split(/((?<=^|[ (])--[a-z][a-z-]{0,20}|,(?=[A-Za-z_]))/);
  if (pieces.length === 1) return text;
  const fragment = new DocumentFragment();
  pieces.forEach((piece, index) => {
    if (index % 2 === 0) fragment.append(visible(piece));
    else if (piece === ',') fragment.append(piece, make('wbr', ''));
    else fragment.append(make('span', 'option', piece));
  });
  return fragment;
}

/**
 * @template {Element} Made
 * @param {Made} element
 * @param {Record<string, string | number | boolean>} attributes
 */
export function dress(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

/**
 * @param {string} className
 * @param {Content} label
 * @param {() => void} action
 */
export function button(className, label, action) {
  const element = make('button', className, label);
  element.addEventListener('click', action);
  return element;
}

/**
 * A row of buttons, of which one is pressed.
 * @param {string} name
 * @param {string[]} labels
 * @param {number} pressed
 * @param {(index: number) => void} onPress
 */
export function switcher(name, labels, pressed, onPress) {
  /** @param {number} chosen */
  const show = (chosen) => buttons.forEach((each, index) => dress(each, {'aria-pressed': index === chosen}));
  const buttons = labels.map((label, index) =>
    button('', label, () => {
      show(index);
      onPress(index);
    }),
  );
  show(pressed);
  return {element: dress(make('div', 'switcher', ...buttons), {role: 'group', 'aria-label': name}), show};
}

/**
 * @param {string} label
 * @param {string} value
 * @param {(query: string) => void} onInput
 */
export function searchBox(label, value, onInput) {
  const input = dress(make('input', ''), {type: 'search', placeholder: `${label}  ( / )`, 'aria-label': label});
  input.value = value;
  input.spellcheck = false;
  input.addEventListener('input', () => onInput(input.value));
  input.addEventListener('keydown', (event) => {
    if (event.key !== 'Escape' || !input.value) return;
    event.preventDefault();
    onInput((input.value = ''));
  });
  return input;
}

/**
 * Acts on the keys that `actions` names, and leaves the browser its own shortcuts.
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => unknown>} actions
 */
export function onKeys(element, actions) {
  element.addEventListener('keydown', (event) => {
    if (isTaken(event) || !Object.hasOwn(actions, event.key)) return;
    if (event.key === 'Enter' && event.target !== element && event.target instanceof HTMLButtonElement) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

/**
 * Whether a key belongs to the browser, or has been acted on.
 * @param {KeyboardEvent} event
 */
export function isTaken(event) {
  return event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.defaultPrevented;
}

/**
 * A button that Escape presses from anywhere in its tab.
 * @param {string} label
 * @param {() => void} action
 */
export function escapeButton(label, action) {
  return dress(button('', label, action), {'aria-keyshortcuts': 'Escape'});
}

/** @param {...Content} contents */
export function note(...contents) {
  return make('p', 'note', ...contents.map((content) => (typeof content === 'string' ? wrappable(content) : content)));
}

/**
 * Labelled values. Those without a value are left out.
 * @param {string} className
 * @param {[string, Content][]} pairs
 */
export function figures(className, pairs) {
  const shown = pairs.filter(([, value]) => value);
  return make(
    'dl',
    className,
    ...shown.map(([name, value]) => make('div', '', make('dt', '', name), make('dd', '', value))),
  );
}

// What every report has: the heading, the tabs, the theme and the keys that work anywhere.
// Make a Shell, then call `start`. It draws the tab that the address names, again whenever that is navigated.

import {followAddress, goTo, readAddress} from './address.js';
import {button, dress, figures, fill, isTaken, make, onKeys, visible, wrappable} from './dom.js';
import {followScrolling, followWidth, keepingFocus, keepingPlaces, keepPlace} from './redraw.js';
import {hideTooltip} from './tooltip.js';
/** @import {Content} from './dom.js' */

/** @typedef {{id: string, title: string, render: () => Content}} Tab */

/**
 * @typedef {object} Heading
 * @property {string} title
 * @property {string} subject
 * @property {[string, Content][]} figures
 * @property {(string | false)[]} warnings
 * @property {Content[]} remarks
 */

/** @type {[string, string][]} */
const KEYS = [
  ['1 to 9', 'Go to that tab'],
  ['/', 'Search or filter'],
  ['Arrows', 'Move among boxes, rows or frames'],
  ['Enter', 'Zoom in, or open'],
  ['Enter, Shift+Enter', 'In a search: go to the next or the previous match'],
  ['+, −', 'Zoom the chart of frames or of time'],
  ['Shift+Arrows', 'Select frames or time, for Enter to zoom to'],
  ['Backspace', 'Zoom out one level'],
  ['Escape', 'Reset the zoom'],
  ['d', 'Details of the box in focus'],
  ['t', 'Switch the theme'],
  ['?', 'Show this list'],
];

function makeThemeButton() {
  const preference = matchMedia('(prefers-color-scheme: dark)');
  const {dataset} = document.documentElement;
  const follow = () => (dataset.theme = preference.matches ? 'dark' : 'light');
  preference.addEventListener('change', follow);
  follow();
  return button('quiet', 'Theme', () => (dataset.theme = dataset.theme === 'dark' ? 'light' : 'dark'));
}

/** @param {Heading} heading */
function makeHeading({title, subject, figures: pairs}) {
  document.title = visible(`${title ? `${title} · ` : ''}${subject} · lprof`);
  const mark = make('div', 'mark', make('i', ''), make('i', ''), make('i', ''));
  const names = make(
    'div',
    'names',
    make('h1', '', title || subject),
    make('p', '', title ? `lprof · ${subject}` : 'lprof'),
  );
  return make('header', '', mark, names, figures('figures', pairs));
}

/** A double click counts as one. Its first click may put something else under the pointer, which gets no focus. */
function ignoreSecondClicks() {
  /** @type {EventTarget | null} */
  let first = null;
  addEventListener('mousedown', (event) => {
    if (event.detail <= 1) first = event.target;
    else if (event.target !== first) event.preventDefault();
  });
  addEventListener('click', (event) => event.detail > 1 && event.stopPropagation(), {capture: true});
}

export class Shell {
  /**
   * @param {Heading} heading
   * @param {Tab[]} tabs
   * @param {Content[]} controls
   */
  constructor(heading, tabs, controls) {
    this.tabs = tabs;
    this.current = 0;
    this.home = '';
    this.prepare = () => {};
    this.subject = () => '';
    this.panel = dress(make('main', ''), {role: 'tabpanel'});
    keepPlace(this.panel, {subject: () => [this.current, this.subject()]});
    this.buttons = tabs.map(({id, title}) =>
      dress(
        button('', title, () => this.open(id)),
        {role: 'tab'},
      ),
    );
    const list = dress(make('div', 'tabs', ...this.buttons), {role: 'tablist'});
    onKeys(list, {
      ArrowRight: () => this.visit(this.current + 1),
      ArrowLeft: () => this.visit(this.current + tabs.length - 1),
    });
    const help = make(
      'dialog',
      '',
      make('h2', '', 'Keys'),
      figures('keys', KEYS),
      button('', 'Close', () => help.close()),
    );
    const keys = button('quiet', 'Keys', () => help.showModal());
    const theme = makeThemeButton();
    document.body.append(
      makeHeading(heading),
      make('nav', '', list, make('span', 'gap'), ...controls, make('span', 'aids', theme, keys)),
      make(
        'div',
        'notices',
        ...heading.warnings.map((text) => text && make('p', 'warning', wrappable(text))),
        ...heading.remarks.map((text) => text && make('p', '', text)),
      ),
      this.panel,
      help,
    );
    document.addEventListener('keydown', (event) => {
      if (help.open || isTaken(event)) return;
      if (event.key === 'Escape') this.escape();
      else if (event.target instanceof HTMLInputElement) return;
      else if (event.key === '/') this.search();
      else if (event.key === 't') theme.click();
      else if (event.key === '?') keys.click();
      else if (tabs[Number(event.key) - 1]) this.visit(Number(event.key) - 1);
      else return;
      event.preventDefault();
    });
    ignoreSecondClicks();
    followWidth();
    followScrolling();
    followAddress(() => this.refresh());
  }

  /**
   * @param {string} home The tab to show while the address names none. An unknown one means the first.
   * @param {() => void} [prepare] Runs before each drawing, to read from the address what all tabs share.
   * @param {() => string} [subject] Names the part of the result that the tabs show. Each is scrolled apart.
   */
  start(home, prepare = this.prepare, subject = this.subject) {
    this.home = home;
    this.prepare = prepare;
    this.subject = subject;
    this.refresh();
  }

  search() {
    /** @type {HTMLInputElement | null} */
    const input = this.panel.querySelector('input[type="search"]');
    input?.focus();
    input?.select();
  }

  /** Of several charts that are zoomed, the last is the innermost. */
  escape() {
    /** @type {NodeListOf<HTMLElement>} */
    const buttons = this.panel.querySelectorAll('[aria-keyshortcuts="Escape"]:enabled');
    buttons[buttons.length - 1]?.click();
  }

  /** @param {number} index */
  visit(index) {
    this.open(this.tabs[index % this.tabs.length].id);
    this.buttons[this.current].focus();
  }

  /** @param {string} id */
  open(id) {
    goTo({tab: id});
  }

  refresh() {
    keepingPlaces(() => this.draw());
  }

  draw() {
    const named = [readAddress('tab'), this.home].map((id) => this.tabs.findIndex((tab) => tab.id === id));
    this.current = named.find((index) => index >= 0) ?? 0;
    this.buttons.forEach((tab, index) =>
      dress(tab, {'aria-selected': index === this.current, tabindex: index === this.current ? 0 : -1}),
    );
    const {title, render} = this.tabs[this.current];
    const redraw = () => {
      this.prepare();
      fill(dress(this.panel, {'aria-label': title}), [render()]);
    };
    hideTooltip();
    keepingFocus(document.body, redraw, () => this.buttons[this.current]);
  }
}

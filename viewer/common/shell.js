// What every report has: the heading, the tabs, the theme and the keys that work anywhere.

import {button, dress, figures, fill, make, onKeys, visible} from './dom.js';
import {hideTooltip} from './tooltip.js';
/** @import {Content} from './dom.js' */

/** @typedef {{id: string, title: string, render: () => Content}} Tab */

/**
 * @typedef {object} Heading
 * @property {string} title
 * @property {string} subject
 * @property {[string, Content][]} figures
 * @property {(string | false)[]} warnings
 * @property {(string | false)[]} remarks
 */

/** @type {[string, string][]} */
const KEYS = [
  ['1 to 9', 'Go to that tab'],
  ['/', 'Search or filter'],
  ['Arrows', 'Move among boxes, rows or frames'],
  ['Enter', 'Zoom in, or open'],
  ['Backspace', 'Zoom out one level'],
  ['Escape', 'Reset the zoom'],
  ['d', 'Details of the function in focus'],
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

export class Shell {
  /**
   * @param {Heading} heading
   * @param {Tab[]} tabs
   * @param {Content[]} controls
   */
  constructor(heading, tabs, controls) {
    this.tabs = tabs;
    this.current = 0;
    this.panel = dress(make('main', ''), {role: 'tabpanel'});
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
      make('nav', '', list, make('span', 'gap'), ...controls, theme, keys),
      make(
        'div',
        'notices',
        ...heading.warnings.map((text) => text && make('p', 'warning', text)),
        ...heading.remarks.map((text) => text && make('p', '', text)),
      ),
      this.panel,
      help,
    );
    document.addEventListener('keydown', (event) => {
      if (event.target instanceof HTMLInputElement || help.open || event.ctrlKey || event.metaKey || event.altKey)
        return;
      if (event.key === '/') this.panel.querySelector('input')?.focus();
      else if (event.key === 't') theme.click();
      else if (event.key === '?') keys.click();
      else if (tabs[Number(event.key) - 1]) this.visit(Number(event.key) - 1);
      else return;
      event.preventDefault();
    });
  }

  /** @param {number} index */
  visit(index) {
    this.open(this.tabs[index % this.tabs.length].id);
    this.buttons[this.current].focus();
  }

  /** @param {string} id An unknown one opens the first tab. */
  open(id) {
    this.current = Math.max(
      0,
      this.tabs.findIndex((tab) => tab.id === id),
    );
    this.buttons.forEach((tab, index) =>
      dress(tab, {'aria-selected': index === this.current, tabindex: index === this.current ? 0 : -1}),
    );
    this.refresh();
  }

  refresh() {
    const {title, render} = this.tabs[this.current];
    const hadFocus = this.panel.contains(document.activeElement);
    hideTooltip();
    fill(dress(this.panel, {'aria-label': title}), [render()]);
    if (hadFocus) this.buttons[this.current].focus();
  }
}

// Drives one page of a headless browser for driver.lua: a JSON command in, a JSON reply out.
// usage: server.mjs chromium|firefox EXECUTABLE

import {readFileSync} from 'node:fs';
import {createInterface} from 'node:readline';
import {pathToFileURL} from 'node:url';
import {closeBrowsers, pagesOf, WINDOW} from './launch.mjs';

// A report gives no cause for any of these; a refusal by its policy is logged to the console.
const problems = [];
function watch(page) {
  page.setDefaultTimeout(20000);
  page.on('pageerror', (error) => problems.push(error.stack));
  page.on('console', (message) => problems.push(message.text()));
  page.on('request', (request) => request.isNavigationRequest() || problems.push(`requested ${request.url()}`));
  page.on('dialog', (dialog) => problems.push('opened a dialog') && dialog.dismiss());
  return page;
}

const pageFor = pagesOf(process.argv[2], process.argv[3], watch);
let page = await pageFor('light');

// The page's policy lets it import nothing, so it gets the module as text.
const AUDIT = readFileSync(new URL('audit.js', import.meta.url), 'utf8').replace(/^export /gm, '');

const first = (selector) => page.locator(selector).first();

// Seconds until the page has been painted after an action.
async function timed(action) {
  const began = performance.now();
  await action();
  const painted = () =>
    new Promise((resolve) => {
      requestAnimationFrame(() => setTimeout(resolve));
      setTimeout(resolve, 5000); // A headless browser may skip the frame.
    });
  await page.evaluate(painted);
  return (performance.now() - began) / 1000;
}

// In Firefox, Playwright can miss a move within one document, so the page makes the move and says when it is over.
async function traverse(steps) {
  const move = (steps) =>
    new Promise((resolve) => {
      addEventListener('popstate', () => resolve(), {once: true});
      setTimeout(resolve, 2000); // There may be nowhere to go.
      history.go(steps);
    });
  await page.evaluate(move, steps).catch(() => page.waitForLoadState()); // It went to another document.
}

async function visit(url) {
  const [here] = (await page.evaluate(() => location.href)).split('#');
  if (url.startsWith(`${here}#`)) await page.evaluate((url) => location.assign(url), url);
  else await page.goto(url);
}

const commands = {
  async open(path, colorScheme = 'light') {
    page = await pageFor(colorScheme);
    await page.setViewportSize(WINDOW);
    await page.goto('about:blank');
    return timed(() => page.goto(pathToFileURL(path).href));
  },
  visit: (url) => timed(() => visit(url)),
  back: () => timed(() => traverse(-1)),
  forward: () => timed(() => traverse(1)),
  reload: () => timed(() => page.reload()),
  address: () => page.evaluate(() => location.href),
  resize: (width, height) => timed(() => page.setViewportSize({width, height})),
  double_click: (selector) => timed(() => first(selector).dblclick()),
  async drag(selector, fromPart, toPart) {
    const {x, y, width, height} = await first(selector).boundingBox();
    return timed(async () => {
      await page.mouse.move(x + fromPart * width, y + height / 2);
      await page.mouse.down();
      await page.mouse.move(x + toPart * width, y + height / 2, {steps: 4});
      await page.mouse.up();
    });
  },
  value: (selector) => first(selector).inputValue(),
  attribute: (selector, name) => first(selector).getAttribute(name),
  async screenshot(path) {
    await page.screenshot({path, fullPage: true, caret: 'initial'});
  },
  evaluate: (source) => page.evaluate(source),
  click: (selector) => timed(() => first(selector).click()),
  async click_at(selector, part) {
    const {x, y, width, height} = await first(selector).boundingBox();
    await page.mouse.click(x + part * width, y + height / 2);
  },
  // Calls a function of audit.js.
  audit: (name) => page.evaluate(`(() => {${AUDIT}; return ${name}();})()`),
  hover: (selector) => first(selector).hover(),
  async press(...keys) {
    for (const key of keys) await page.keyboard.press(key);
  },
  type: (text) => page.keyboard.type(text),
  title: () => page.title(),
  text: (selector) => first(selector).textContent(),
  texts: (selector) => page.locator(selector).allTextContents(),
  count: (selector) => page.locator(selector).count(),
  width: async (selector) => (await first(selector).boundingBox()).width,
  colour: (selector) =>
    first(selector).evaluate((element) => getComputedStyle(element).backgroundColor.match(/\d+/g).map(Number)),
  // Each row of a table, as the texts of its innermost elements.
  rows: (label) =>
    page
      .locator(`table[aria-label="${label}"] tbody tr`)
      .evaluateAll((rows) =>
        rows.map((row) => [...row.querySelectorAll(':not(i, wbr, :has(:not(wbr)))')].map((leaf) => leaf.textContent)),
      ),
};

// Playwright's own timeout does not cover scripts, keys or resizing.
function inTime(name, work) {
  const late = new Promise((_, reject) => setTimeout(reject, 120000, new Error(`${name} never ended`)).unref());
  return Promise.race([work, late]);
}

console.log('{}');
for await (const line of createInterface({input: process.stdin})) {
  const [name, ...words] = JSON.parse(line);
  const value = await inTime(name, commands[name](...words)).catch((error) => problems.push(error.message));
  console.log(JSON.stringify(problems.length ? {problem: problems.splice(0).join('\n')} : {value}));
}
await closeBrowsers();

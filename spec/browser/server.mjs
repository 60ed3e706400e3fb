// Drives one page of headless Chromium for driver.lua: a JSON command in, a JSON reply out.
// usage: server.mjs CHROMIUM

import {createInterface} from 'node:readline';
import {pathToFileURL} from 'node:url';
import {chromium} from 'playwright-core';

const browser = await chromium.launch({executablePath: process.argv[2]});
const WINDOW = {width: 1400, height: 900};
const page = await browser.newPage({viewport: WINDOW, offline: true});
page.setDefaultTimeout(20000);

// A report gives no cause for any of these; a refusal by its policy is logged to the console.
const problems = [];
page.on('pageerror', (error) => problems.push(error.stack));
page.on('console', (message) => problems.push(message.text()));
page.on('request', (request) => request.isNavigationRequest() || problems.push(`requested ${request.url()}`));
page.on('dialog', (dialog) => problems.push('opened a dialog') && dialog.dismiss());

const first = (selector) => page.locator(selector).first();

// Seconds until the page has been painted after an action.
async function timed(action) {
  const began = performance.now();
  await action();
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
  return (performance.now() - began) / 1000;
}

const commands = {
  async open(path, colorScheme = 'light') {
    await page.emulateMedia({colorScheme});
    await page.setViewportSize(WINDOW);
    await page.goto('about:blank');
    return timed(() => page.goto(pathToFileURL(path).href));
  },
  visit: (url) => timed(() => page.goto(url)),
  back: () => timed(() => page.goBack()),
  forward: () => timed(() => page.goForward()),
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
        rows.map((row) => [...row.querySelectorAll(':not(i, :has(*))')].map((leaf) => leaf.textContent)),
      ),
};

console.log('{}');
for await (const line of createInterface({input: process.stdin})) {
  const [name, ...words] = JSON.parse(line);
  const value = await commands[name](...words).catch((error) => problems.push(error.message));
  console.log(JSON.stringify(problems.length ? {problem: problems.splice(0).join('\n')} : {value}));
}
await browser.close();

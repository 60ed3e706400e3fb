// Starts the system's own Chromium or Firefox, headless and without a network.

import playwright from 'playwright-core';

export const WINDOW = {width: 1400, height: 900};

// With no names to look up, none of Firefox's services can reach its server.
const FIREFOX_OFFLINE = {
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'network.proxy.type': 0,
  'network.captive-portal-service.enabled': false,
};

const browsers = [];

async function chromiumPage(executablePath) {
  const browser = await playwright.chromium.launch({executablePath});
  browsers.push(browser);
  return browser.newPage({viewport: WINDOW, offline: true});
}

// Playwright's usual Firefox is a patched build. A stock one speaks WebDriver BiDi.
async function firefoxPage(executablePath, colorScheme) {
  const firefoxUserPrefs = {
    ...FIREFOX_OFFLINE,
    'layout.css.prefers-color-scheme.content-override': colorScheme === 'dark' ? 0 : 1,
  };
  const browser = await playwright._bidiFirefox.launch({executablePath, firefoxUserPrefs});
  browsers.push(browser);
  const page = await browser.newPage({viewport: WINDOW});
  // BiDi does not pass on what the policy refuses.
  await page.addInitScript(() =>
    addEventListener('securitypolicyviolation', (event) => console.error(`refused by ${event.violatedDirective}`)),
  );
  return page;
}

// Gives a function from a colour scheme to a page that prefers it. `prepare` is called once for each new page.
export function pagesOf(browserName, executablePath, prepare) {
  const pages = {};
  return async (colorScheme) => {
    if (browserName === 'firefox') {
      // Firefox takes its scheme as it starts, so each scheme has a browser of its own.
      pages[colorScheme] ??= prepare(await firefoxPage(executablePath, colorScheme));
      return pages[colorScheme];
    }
    pages.only ??= prepare(await chromiumPage(executablePath));
    await pages.only.emulateMedia({colorScheme});
    return pages.only;
  };
}

export const closeBrowsers = () => Promise.all(browsers.map((browser) => browser.close()));

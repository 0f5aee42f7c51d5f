// What the browser tests share: the program under test, a scratch folder, and a watched page.

import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const CHROMIUM = process.env.SEEDBED_TEST_CHROMIUM ?? "/usr/bin/chromium";

export const seedbed = resolve(process.env.SEEDBED_TEST_PROGRAM ?? "build/seedbed");

/** Why a browser test cannot run here, or false. */
export const skip = !existsSync(CHROMIUM) && `${CHROMIUM} is missing`;

/** A folder that lasts as long as the test. @param {import("node:test").TestContext} test */
export function scratchFolder(test) {
  const folder = mkdtempSync(join(tmpdir(), "seedbed-browser-"));
  test.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/**
 * Opens `url`, and collects the page's errors and every address that it asks for.
 * @param {import("node:test").TestContext} test
 * @param {string} url
 */
export async function openPage(test, url) {
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({
    executablePath: CHROMIUM,
    // Whatever the page or Chromium itself may try, nothing leaves this machine.
    args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  test.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1200, height: 900 } });
  page.setDefaultTimeout(120_000);
  /** @type {string[]} */
  const errors = [];
  /** @type {string[]} */
  const requests = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(url);
  return { page, errors, requests };
}

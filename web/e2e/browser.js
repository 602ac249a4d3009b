// What the browser's tests share. tests/cluster/test_dashboard.py sets up their cluster, and gives
// the dashboard's address and a kubectl command line in the environment.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { env } from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

export const address = env.DASHBOARD;
const patience = 60_000;

export function kubectl(...words) {
  const [program, ...flags] = JSON.parse(env.KUBECTL);
  return execFileSync(program, [...flags, ...words], { encoding: "utf8" });
}

export function launch() {
  const onPath = env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = env.CHROMIUM ?? onPath.find(existsSync);
  assert.ok(executablePath, "there is no chromium on PATH; set CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A laptop's window. `faults` gathers script errors, broken policies and requests to other hosts. */
export async function openPage(browser, url, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1366, height: 800 }, ...options });
  context.setDefaultTimeout(patience);
  const page = await context.newPage();
  const { origin } = new globalThis.URL(url);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (line) => /Security Policy|Trusted/.test(line.text()) && faults.push(line.text()),
  );
  page.on("request", (request) => request.url().startsWith(origin) || faults.push(request.url()));
  await page.goto(url);
  return { page, faults, visit: (route) => page.goto(`${url.split("#")[0]}#${route}`) };
}

/** Waits until the text of an element matches, with its white space collapsed. */
export async function shows(locator, pattern) {
  for (const deadline = Date.now() + patience; ; await sleep(100)) {
    const text = (await locator.innerText()).replace(/\s+/g, " ").trim();
    if (pattern.test(text) || Date.now() > deadline) return assert.match(text, pattern);
  }
}

export function row(page, table, name) {
  const cell = page.getByText(name, { exact: true });
  return page.getByRole("table", { name: table, exact: true }).locator("tr", { has: cell });
}

export function card(page, name) {
  return page.getByRole("region", { name, exact: true });
}

// The browser's part of `./dev bench dashboard`.
/* global document, performance, requestAnimationFrame, scrollBy, Event, HTMLInputElement */
import { log } from "node:console";
import { readFileSync } from "node:fs";
import { env } from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { address, launch, openPage, shows } from "./browser.js";

const quietSeconds = 10;
const ticksPerSecond = 100;
const frames = 180;

function serverSeconds() {
  const fields = readFileSync(`/proc/${env.SERVER_PID}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / ticksPerSecond;
}

/** In the page: the milliseconds from an act until the frame after `selector` has new text. */
async function untilShown({ hash, search, click, selector }) {
  const frame = () => new Promise(requestAnimationFrame);
  const text = () => document.querySelector(selector)?.textContent;
  const before = text();
  const began = performance.now();
  if (hash) document.location.hash = hash;
  if (click) document.querySelector(click).click();
  if (search !== undefined) {
    const input = document.querySelector("main [type=search]");
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(input, search);
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }
  while (text() === before) await frame();
  await frame();
  return Math.round(performance.now() - began);
}

/** In the page: the median and 95th percentile of the frames' times while it scrolls. */
async function scrolling(count) {
  const times = [];
  for (let last = await new Promise(requestAnimationFrame); times.length < count;) {
    scrollBy(0, 40);
    const now = await new Promise(requestAnimationFrame);
    times.push(now - last);
    last = now;
  }
  times.sort((a, b) => a - b);
  const at = (share) => times[Math.floor(share * count)].toFixed(0);
  return `${at(0.5)} ms a frame, ${at(0.95)} ms at the 95th percentile`;
}

const browser = await launch();
const began = Date.now();
const { page } = await openPage(browser, address);
await page.getByText(/Workloads in line/).waitFor({ timeout: 600_000 });
await shows(page.getByRole("main"), /Running [1-9]/);
const wall = ((Date.now() - began) / 1000).toFixed(1);
log(`First overview: ${wall} s, with ${serverSeconds().toFixed(1)} s of the server's CPU`);
// The owners are listed last.
await sleep(1000 * quietSeconds);

// The CPU time of the page's thread, which other programs on the machine hardly change.
const devtools = await page.context().newCDPSession(page);
await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
async function pageMilliseconds() {
  const { metrics } = await devtools.send("Performance.getMetrics");
  return 1000 * metrics.find(({ name }) => name === "TaskDuration").value;
}

async function timed(what, act) {
  const before = await pageMilliseconds();
  const shown = await page.evaluate(untilShown, act);
  log(`${what}: ${shown} ms, ${Math.round((await pageMilliseconds()) - before)} ms of CPU`);
}

async function scrolled(what) {
  const before = await pageMilliseconds();
  const times = await page.evaluate(scrolling, frames);
  log(
    `${what}: ${times}, ${(((await pageMilliseconds()) - before) / frames).toFixed(1)} ms of CPU`,
  );
}

async function whileLive() {
  let bytes = 0;
  page.on("response", (response) => (bytes += Number(response.headers()["content-length"])));
  const [server, own, from] = [serverSeconds(), await pageMilliseconds(), Date.now()];
  await sleep(1000 * quietSeconds);
  const share = (used) => `${Math.round((100 * used) / (Date.now() - from))}% of a core`;
  log(`Live, the server: ${share(1000 * (serverSeconds() - server))}`);
  log(`Live, the page: ${share((await pageMilliseconds()) - own)}`);
  log(`Live, sent: ${(bytes / (Date.now() - from)).toFixed(0)} kB/s`);
}

const firstLink = "[aria-label=Workloads] tbody a";
await timed("Open Workloads", { hash: "/workloads", selector: firstLink });
await whileLive();
await timed("Sort", { click: "th button", selector: "th[aria-sort]" });
await timed("Search", { search: "train-17", selector: "main output" });
await timed("Clear the search", { search: "", selector: "main output" });
await scrolled("Scroll Workloads");
await timed("Open Nodes", { hash: "/nodes", selector: ".rack" });
await scrolled("Scroll Nodes");

const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${env.SERVER_PID}/status`, "utf8"))[1];
log(`Server's peak memory: ${Math.round(peak / 1024)} MiB`);
await browser.close();

// The browser's part of `./dev bench dashboard`.
/* global document, performance, requestAnimationFrame, scrollBy, Event, HTMLInputElement */
import { log } from "node:console";
import { readFileSync } from "node:fs";
import { env } from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { address, launch, openPage, shows } from "./browser.js";

const quietSeconds = 10;
const ticksPerSecond = 100;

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

/** In the page: the median and 95th percentile of 180 frames' times while it scrolls. */
async function scrolling() {
  const times = [];
  for (let last = await new Promise(requestAnimationFrame); times.length < 180;) {
    scrollBy(0, 40);
    const now = await new Promise(requestAnimationFrame);
    times.push(now - last);
    last = now;
  }
  times.sort((a, b) => a - b);
  return `${times[90].toFixed(0)} ms a frame, ${times[171].toFixed(0)} ms at the 95th percentile`;
}

const browser = await launch();
const began = Date.now();
const { page } = await openPage(browser, address);
await shows(page.getByRole("main"), /Running [1-9].*Workloads in line/);
log(`First overview, with the server's lists: ${((Date.now() - began) / 1000).toFixed(1)} s`);
// The owners are listed last.
await sleep(4000);

const sizes = [];
page.on("response", (response) => sizes.push(Number(response.headers()["content-length"])));
const used = serverSeconds();
await sleep(1000 * quietSeconds);
log(`Server while live: ${Math.round((100 * (serverSeconds() - used)) / quietSeconds)}% of a core`);
log(`Sent while live: ${(sizes.reduce((a, b) => a + b) / quietSeconds / 1000).toFixed(0)} kB/s`);

const timed = async (what, act) => log(`${what}: ${await page.evaluate(untilShown, act)} ms`);
const firstLink = "[aria-label=Workloads] tbody a";
await timed("Open Workloads", { hash: "/workloads", selector: firstLink });
await timed("Sort", { click: "th button", selector: firstLink });
await timed("Search", { search: "train-17", selector: "main output" });
await timed("Clear the search", { search: "", selector: "main output" });
log(`Scroll Workloads: ${await page.evaluate(scrolling)}`);
await timed("Open Nodes", { hash: "/nodes", selector: ".rack" });
log(`Scroll Nodes: ${await page.evaluate(scrolling)}`);

const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${env.SERVER_PID}/status`, "utf8"))[1];
log(`Server's peak memory: ${Math.round(peak / 1024)} MiB`);
await browser.close();

// Each view against the cluster of tests/cluster/harness/busy.py. The tests that change it come last.
import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";
import { address, card, kubectl, launch, openPage, row, shows } from "./browser.js";

const browser = await launch();
const { page, faults, visit } = await openPage(browser, address);
afterEach(() => assert.deepEqual(faults.splice(0), []));
after(() => browser.close());

test("the overview has the totals, their history, the waste and the longest waits", async () => {
  const gpus = card(page, "nvidia.com/gpu");
  await shows(gpus, /Quota 180 .* Held 172 .* Running 151 .* Busy 147 .* Waiting 64 /);
  assert.ok(!page.url().includes("key="));
  await shows(gpus.locator("figcaption"), /^Quota Held Running Busy$/);
  await shows(gpus.getByRole("table"), /language 64 vision 60 robotics 26 speech 22$/);
  await shows(card(page, "Waste"), /16 GPUs held in vain/);
  await shows(row(page, "Waiting longest", "video-model"), /vision 32 GPUs/);
});

test("the queues show who borrows and who lends, and each has its line", async () => {
  await page.getByRole("link", { name: "Queues" }).click();
  await shows(row(page, "Cohort tree", "vision"), /^vision 60 48 12 0 1 [1-9]\d* 2$/);
  await shows(row(page, "Cohort tree", "speech"), /^speech 22 40 0 12 1 0 0$/);
  await shows(row(page, "Cohort tree", "company"), /^company cohort 162 168 0 0 /);
  await row(page, "Cohort tree", "vision").getByRole("link").click();
  await shows(card(page, "Waiting line"), / 1 (video-model|sweep) .* 2 (video-model|sweep) /);
  await shows(row(page, "Holders", "detector"), /Running 32 GPUs/);
  await shows(page.locator(".command"), /muster stop clusterqueue\/vision$/);
});

test("Workloads are searched, filtered and sorted, and the address keeps all three", async () => {
  await visit("/workloads");
  await page.getByRole("searchbox", { name: "Search Workloads" }).fill("VISION job");
  await page.getByLabel("State").selectOption("Running");
  await page.getByRole("button", { name: "GPU load" }).click();
  await page.getByRole("button", { name: "GPU load" }).click();
  await page.reload();
  await shows(page.locator("tbody"), /^depth .* 41% .* segmenter .* 72% .* detector .* 96% [^%]*$/);
  await page.getByRole("searchbox", { name: "Search Workloads" }).fill("nothing-like-it");
  await shows(page.getByRole("main"), /No Workload matches/);
});

test("a running Workload has its timeline, pods and load", async () => {
  await visit("/workloads");
  await page.getByRole("link", { name: "segmenter" }).click();
  await shows(card(page, "Timeline"), /Admitted .* Quota reserved .* Created/);
  await shows(card(page, "Pods"), /2 pods.*( segmenter-\S+ Running node-\d+ 8 GPUs 72%){2}$/);
  await page.getByRole("img", { name: "GPU load over time" }).locator("canvas").waitFor();
});

test("a waiting Workload says why, who is in its way, and when it should start", async () => {
  await visit("/workloads?state=Waiting");
  await page.getByRole("link", { name: "long-context" }).click();
  await shows(card(page, "Why it waits"), /Estimated start in \d+m .*Place in line 1 .*pretrain/);
});

test("the map has blocks and racks, each GPU's holder and health, and the gang", async () => {
  await visit("/nodes");
  await shows(page.getByRole("main"), /Block b1 12 nodes .* Rack r1 .* Block b2 .* Rack r6/);
  await shows(row(page, "Gangs", "train"), /robotics 8 up, 2 booting/);
  await shows(card(page, "Booting"), /2 machines without a node.* gpu-9 booting/);
  await page.getByRole("searchbox", { name: "Search nodes" }).fill("pretrain");
  await shows(page.locator("output"), /^6 of 32 nodes, 48 GPUs$/);
  await page
    .getByRole("button", { name: /^node-/ })
    .first()
    .click();
  await shows(page.getByRole("table", { name: "GPUs" }), /( \d language\/ ?pretrain 99%){8}$/);
  await visit("/nodes?only=sick");
  await page
    .getByRole("button", { name: /^node-24: .* unhealthy/ })
    .getByTitle("XID 79")
    .last()
    .waitFor();
});

test("usage has GPU-hours and budgets", async () => {
  await visit("/usage");
  await shows(row(page, "GPU-hours", "language"), /^language [\d.]*[1-9]/);
  await shows(row(page, "Budgets", "vision"), /24,000 a month .* Within/);
  await page.getByLabel("Group").selectOption("queue");
  await row(page, "GPU-hours", "speech/queue").waitFor();
});

test("the theme follows the system or the keyboard, which also reaches a Workload", async () => {
  const ground = () =>
    page.locator("html").evaluate((root) => globalThis.getComputedStyle(root).backgroundColor);
  const light = await ground();
  await page.emulateMedia({ colorScheme: "dark" });
  await page.getByRole("button", { name: "Light theme" }).waitFor();
  assert.notEqual(await ground(), light);
  await page.emulateMedia({ colorScheme: "light" });
  await page.getByRole("button", { name: "Dark theme" }).waitFor();
  await page.keyboard.press("Escape");
  await page.keyboard.press("t");
  assert.notEqual(await ground(), light);
  await page.keyboard.press("3");
  await page.getByRole("table", { name: "Workloads" }).waitFor();
  await page.keyboard.type("/voices");
  await shows(page.locator("output"), /^1 of /);
  await page.keyboard.press("Escape");
  assert.match(page.url(), /q=voices$/);
  for (const key of ["j", "Enter"]) await page.keyboard.press(key);
  await shows(page.getByRole("heading", { level: 1 }), /^voices$/);
});

test("the keyboard opens a node, and goes on from it", async () => {
  const focused = page.locator(":focus");
  await visit("/nodes?q=node-1");
  await page.getByRole("button", { name: /^node-1:/ }).focus();
  await page.keyboard.press("Enter");
  await card(page, "node-1").waitFor();
  await page.keyboard.press("Escape");
  await shows(focused, /^node-1$/);
  await page.keyboard.press("j");
  await shows(focused, /^node-10$/);
});

test("a namespace with nothing in it is loading at first, and then empty", async () => {
  const main = page.getByRole("main");
  let answer;
  const asked = new Promise((resolve) => (answer = resolve));
  await page.route(/scope=default/, (route) => asked.then(() => route.continue()));
  await visit("/workloads?ns=default");
  await shows(main, /^Reading the cluster…$/);
  answer();
  await shows(main, /No Workloads A job gets one once it has the label/);
  await page.unrouteAll({ behavior: "wait" });
  await visit("/?ns=default");
  await shows(main, /Nobody holds any .*No quota is wasted .*Nothing waits/);
});

test("a message from the cluster arrives by itself, and stays text", async () => {
  const message = '<img src="x" onerror="alert(1)"><b>bold</b>';
  await visit("/workloads/language/forgotten");
  await shows(card(page, "Timeline"), /Admitted/);
  const value = { type: "Odd", status: "True", reason: "Odd", message };
  value.lastTransitionTime = new Date().toISOString().replace(/\.\d+/, "");
  const patch = JSON.stringify([{ op: "add", path: "/status/conditions/-", value }]);
  kubectl(
    "patch",
    "workload/forgotten",
    "-nlanguage",
    "--subresource=status",
    "--type=json",
    `-p=${patch}`,
  );
  await card(page, "Timeline").getByText(message, { exact: true }).waitFor();
  assert.equal(await card(page, "Timeline").locator("img, b").count(), 0);
});

test("a lost connection is told, and the page recovers", async () => {
  await visit("/audit");
  await page.context().setOffline(true);
  await shows(page.getByRole("alert"), /no longer current/);
  await shows(row(page, "Findings", "misplaced"), /Stray/);
  await page.context().setOffline(false);
  await shows(page.locator(".connection"), /^Live$/);
});

test("a reclaim changes only what is confirmed, and the page follows live", async () => {
  const inactive = () =>
    kubectl(
      "get",
      "workloads",
      "-A",
      "-o=jsonpath={.items[?(@.spec.active==false)].metadata.name}",
    );
  await shows(row(page, "Findings", "notebook"), /Idle 4 GPUs ≥ 8s/);
  await shows(row(page, "Unqueued pods", "debug"), /speech .* 1 GPU/);
  await shows(row(page, "Sick nodes", "node-24"), /XID 79/);

  const dialog = page.getByRole("dialog");
  await page.getByRole("button", { name: "Plan a reclaim" }).click();
  await shows(dialog, /This would free 12 GPUs/);
  await dialog.getByLabel("Also stop idle Workloads", { exact: true }).check();
  await shows(dialog, /This would free 16 GPUs/);
  await page.keyboard.press("Escape");
  assert.equal(inactive(), "");

  await page.getByRole("button", { name: "Plan a reclaim" }).click();
  await dialog.getByRole("checkbox", { name: "forgotten" }).uncheck();
  await dialog.getByRole("button", { name: "Reclaim 1 Workload" }).click();
  await shows(dialog, /misplaced .* Done .*This has freed 8 GPUs/);
  assert.match(inactive(), /^job-misplaced-\w+$/);
  await dialog.getByRole("button", { name: "Close" }).click();

  await row(page, "Findings", "misplaced").waitFor({ state: "detached" });
  await page.getByRole("link", { name: "Workloads" }).click();
  await shows(row(page, "Workloads", "locomotion"), /Running 8 GPUs/);
});

test("without the key the page shows nothing of the cluster", async () => {
  const stranger = await openPage(browser, address.split("#")[0]);
  await shows(stranger.page.getByRole("main"), /^muster This page needs its key/);
});

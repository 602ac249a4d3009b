// Under Kueue itself, with the cluster of test_dashboard.py's last test.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { address, card, launch, openPage, row, shows } from "./browser.js";

const browser = await launch();
after(() => browser.close());

test("all but the parts that need muster work", async () => {
  const { page, faults, visit } = await openPage(browser, address);
  await shows(
    card(page, "nvidia.com/gpu"),
    /Quota 8 .* Held 8 .* Running 4 .* Busy – .* Waiting 4 /,
  );
  await page.getByRole("link", { name: "next" }).click();
  await shows(card(page, "Why it waits"), /insufficient unused quota.* need muster/);
  await visit("/queues/queue");
  await row(page, "Waiting line", "next").waitFor();
  await visit("/nodes");
  await shows(page.getByRole("main"), /Block b1 4 nodes · 4 of 32 held/);
  await visit("/usage");
  await shows(page.getByRole("main"), /Usage needs muster/);

  await visit("/audit");
  await row(page, "Findings", "lost").getByRole("button").click();
  await page.getByRole("button", { name: "Reclaim 1 Workload" }).click();
  await shows(page.getByRole("dialog"), /This has freed 4 GPUs/);
  await visit("/workloads");
  await shows(row(page, "Workloads", "next"), /Running/);
  assert.deepEqual(faults, []);
});

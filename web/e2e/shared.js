// The dashboard for everyone. TOKEN is that of a researcher who has rights only in `vision`.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { env } from "node:process";
import { after, test } from "node:test";
import { address, card, launch, openPage, row, shows } from "./browser.js";

const browser = await launch();
after(() => browser.close());

async function serve(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

test("a researcher signs in, and sees what their token allows", async () => {
  const { page, faults, visit } = await openPage(browser, address);
  const main = page.getByRole("main");
  const signIn = async (token) => {
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
  };
  await signIn("wrong");
  await shows(page.getByRole("alert"), /does not accept this token/);
  await signIn(env.TOKEN);
  await shows(main, /You may not see Workloads in all namespaces/);

  await page.getByLabel("Namespace").fill("vision");
  await page.keyboard.press("Enter");
  await shows(card(page, "nvidia.com/gpu"), /Quota – .* Held 60 .* Running 60 /);
  await page.getByRole("link", { name: "Nodes" }).click();
  await shows(main, /You may not see nodes/);
  await visit("/queues/vision/queue?ns=vision");
  await shows(row(page, "Waiting line", "sweep"), /^[12] sweep/);
  await row(page, "Waiting line", "sweep").getByRole("link").click();
  await shows(card(page, "Why it waits"), /Place in line/);

  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("Token").waitFor();
  assert.deepEqual(faults, []);
});

test("behind a proxy that adds the token, its own page works and no other", async () => {
  const answered = [];
  const proxy = await serve((asked, answer) => {
    const headers = { ...asked.headers, "x-forwarded-access-token": env.TOKEN };
    const url = address + asked.url.replace("/under/", "");
    const passed = request(url, { method: asked.method, headers }, (reply) => {
      if (asked.url.includes("foreign")) answered.push(reply.statusCode);
      reply.pipe(answer.writeHead(reply.statusCode, reply.headers));
    });
    asked.pipe(passed);
  });
  const own = await openPage(browser, `${proxy}/under/#/workloads?ns=vision`);
  await shows(row(own.page, "Workloads", "detector"), /Running/);

  const foreign = await openPage(browser, await serve((_, answer) => answer.end("another page")));
  await foreign.page.evaluate(async (api) => {
    const { fetch } = globalThis;
    await Promise.allSettled([
      fetch(`${api}/session?foreign`),
      fetch(`${api}/session?foreign`, { headers: { "X-Muster-Dashboard": "1" } }),
      fetch(`${api}/plan?foreign`, { method: "POST", mode: "no-cors", body: "{}" }),
    ]);
  }, `${proxy}/under/api`);
  assert.deepEqual(answered, [403, 403, 403]);
});

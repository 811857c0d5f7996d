// Every test in Chromium. They share one page where they can, since a page compiles its shaders anew.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import type { VgeoViewer } from "../src/vgeo-viewer.js";
import { launch, PATIENCE_MS, setting, Visit } from "./rig.js";
import { SERVERS } from "./servers.js";
import { TOOLS } from "./tools.js";

const browser = await launch();
const visit = await Visit.begin(browser, { hasTouch: true });
after(async () => {
  await visit.end();
  await browser.close();
});

test("Tint takes every portable shader", async () => {
  const folder = setting("VGEO_WGSL");
  const shaders = readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), "utf8")]);
  assert.ok(shaders.length > 40);
  const page = await browser.newPage();
  await page.goto(`${visit.url}vgeo-page.css`);
  const faults = await page.evaluate(`(async (shaders) => {
    const device = await (await navigator.gpu.requestAdapter()).requestDevice();
    const faults = [];
    for (const [name, code] of shaders) {
      const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
      faults.push(...messages.map((it) => name + ":" + it.lineNum + ": " + it.message));
    }
    return faults;
  })(${JSON.stringify(shaders)})`);
  await page.close();
  assert.deepEqual(faults, []);
});

test("without WebGPU the page says so over its poster", async (context) => {
  const old = await Visit.begin(browser);
  context.after(() => old.end());
  await old.page.addInitScript("delete Navigator.prototype.gpu");
  await old.page.goto(old.url);
  assert.match(await old.reach("failed"), /no WebGPU/);
  assert.match(await old.page.getByRole("alert").innerText(), /no WebGPU/);
  const poster = old.page.locator(".stage img:visible");
  assert.equal(await poster.evaluate((image: HTMLImageElement) => image.decode().then(() => image.naturalWidth)), 640);
  assert.deepEqual(old.complaints, []);
});

test("the site shows its progress, and then its model, under the source's name", async () => {
  await visit.page.addInitScript(`heard = [];
    for (const name of ["vgeo-open", "vgeo-progress", "vgeo-state"]) addEventListener(name, (it) => heard.push(it));`);
  const held = new Promise<() => void>((resolve) => {
    visit.meddler = (_request, _response, pass) => {
      resolve(pass);
    };
  });
  await visit.page.goto(visit.url);
  const pass = await held;
  assert.ok(await visit.page.getByRole("progressbar").isVisible());
  assert.equal(await visit.element.getAttribute("state"), "loading");
  visit.meddler = undefined;
  pass();
  await visit.settled();
  assert.equal(await visit.page.title(), "<b>a & b.ply");
  assert.ok(await visit.page.getByRole("progressbar").isHidden());
  const last = (name: string) => visit.page.evaluate(`heard.findLast((it) => it.type == "${name}").detail`);
  assert.deepEqual([await last("vgeo-progress"), await last("vgeo-state")], [1, "settled"]);
  assert.deepEqual(await last("vgeo-open"), await visit.element.evaluate(({ model }: VgeoViewer) => model));
});

for (const [name, story] of Object.entries(TOOLS)) {
  test(name, { timeout: PATIENCE_MS }, async () => {
    await story(visit);
    assert.deepEqual(visit.complaints.splice(0), []);
  });
}

for (const [name, story] of Object.entries(SERVERS)) {
  test(name, { timeout: PATIENCE_MS }, async () => {
    await visit.page.setViewportSize({ width: 320, height: 180 });
    await story(visit);
    // Chromium itself logs each request that fails.
    assert.deepEqual(visit.complaints.splice(0).filter((it) => !it.startsWith("Failed to load resource")), []);
  });
}

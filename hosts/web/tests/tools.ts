// The picture, the controls and the tools.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { PNG } from "pngjs";
import type { VgeoViewer } from "../src/vgeo-viewer.js";
import { camera, difference, GROUND, type Pixel, setting, share, type Story, type Visit } from "./rig.js";

const isModel = (pixel: Pixel) => pixel.some((value) => value > GROUND + 8);
const isCut = ([red, green]: Pixel) => red > 150 && red > 1.5 * green;

/** What `vgeo-view` draws from the element's link. */
async function nativePicture(visit: Visit, { width, height }: PNG): Promise<PNG> {
  const { src, link } = await visit.element.evaluate(({ src, link }: VgeoViewer) => ({ src, link }));
  const [site, file] = [setting("VGEO_SITE"), join(setting("VGEO_SITE"), "../native.png")];
  const options = ["--restore", link, "--size", `${width}x${height}`, "--png", file];
  execFileSync(join(setting("VGEO_BIN"), "vgeo-view"), [join(site, src), ...options], { stdio: "pipe" });
  return PNG.sync.read(readFileSync(file));
}

async function assertMatchesNative(visit: Visit) {
  const picture = await visit.picture();
  assert.ok(share(picture, isModel) > 0.05);
  const differing = difference(picture, await nativePicture(visit, picture));
  assert.ok(differing < 0.005, `${differing} of the pixels differ`);
}

async function drag(visit: Visit, [x, y]: [number, number], button: "left" | "right" = "left") {
  await visit.page.mouse.move(160, 60);
  await visit.page.mouse.down({ button });
  await visit.page.mouse.move(x, y);
  await visit.page.mouse.up({ button });
  return visit.settled();
}

export const TOOLS: Record<string, Story> = {
  async "the picture is the native one"(visit) {
    await visit.open("statue.vgeo");
    await visit.settled();
    await assertMatchesNative(visit);
  },

  async "nothing is drawn at rest"(visit) {
    const [worker = assert.fail("no worker")] = visit.page.workers();
    await worker.evaluate(`submits = 0; {
      const { submit } = GPUQueue.prototype;
      GPUQueue.prototype.submit = function (buffers) { submits++; submit.call(this, buffers); };
    }`);
    await visit.page.mouse.move(100, 50);
    await setTimeout(1000);
    assert.equal(await worker.evaluate("submits"), 0);
    await visit.run({ face: "front" });
    assert.ok((await worker.evaluate<number>("submits")) > 0);
  },

  async "the mouse turns, pans and zooms"(visit) {
    const start = camera(await visit.run({ face: "front" }));
    const turned = camera(await drag(visit, [190, 60]));
    assert.deepEqual(turned.target, start.target);
    assert.ok(turned.eye.x < start.eye.x - 1 && Math.abs(turned.distance - start.distance) < 1e-9);
    const panned = camera(await drag(visit, [160, 75], "right"));
    assert.ok(panned.target.y > turned.target.y + 0.2);
    await visit.page.mouse.wheel(0, -300);
    assert.ok(camera(await visit.settled()).distance < 0.7 * panned.distance);
  },

  async "a raking light darkens the far side, and casts shadows"(visit) {
    await visit.page.keyboard.press("Home");
    await visit.press("Look", "Clay", "Light", "Shadows");
    const { light, look, shadows } = await drag(visit, [225, 60]);
    assert.deepEqual([look, shadows], ["clay", false]);
    assert.ok(Math.abs(light.azimuth - 90) < 15 && light.elevation < 15, JSON.stringify(light));
    await visit.press("Light");
    const flat = await visit.picture();
    const isBright = ([red]: Pixel) => red > 140;
    const brightOn = (side: number) => share(flat, (pixel, x) => isBright(pixel) && (x - 160) * side > 0);
    assert.ok(brightOn(1) > 4 * brightOn(-1));
    await visit.run("rake");
    await assertMatchesNative(visit);
    const shaded = share(await visit.picture(), isBright);
    await visit.run({ shadows: false });
    assert.ok(shaded < 0.97 * share(await visit.picture(), isBright));
  },

  async "the ruler's ends lie on the finest level"(visit) {
    await visit.open("ball.vgeo");
    const { size } = await visit.settled();
    assert.ok(size.every((side) => Math.abs(side - 2) < 2e-3));
    await visit.press("View", "Front", "Orthographic", "Measure");
    const unit = (2 * Math.tan(Math.PI / 6) * camera(await visit.settled()).distance) / 136;
    for (const x of [130, 190]) await visit.page.mouse.click(x, 68);
    const { points, distance, distanceText } = await visit.settled();
    // The cut that is drawn may be a pixel off, which is forty times this.
    for (const point of points) assert.ok(Math.abs(Math.hypot(...point) - 1) < unit / 40, String(point));
    assert.ok(distance && Math.abs(distance.length - 60 * unit) < 1e-4 && distance.error < 1e-4);
    assert.equal((await visit.page.getByRole("status").textContent())?.trim(), distanceText);
  },

  async "a section lays the inside open, also to the ruler"(visit) {
    await visit.press("Clear", "Section", "Z", "Section");
    const { points } = await visit.run({ measure: [0.5, 0.5] });
    assert.ok(Math.abs((points[0]?.[2] ?? NaN) + 1) < 1e-3);
    const picture = await visit.picture();
    assert.ok(share(picture, isCut) > 0.9 * share(picture, isModel));
    await assertMatchesNative(visit);
    await visit.run({ flip: "z" });
    assert.ok(share(await visit.picture(), isCut) < 0.001);
  },

  async "a link and a file restore the view"(visit) {
    const saved = await visit.run({ flip: "z" }, { face: "top" }, { look: "clay" });
    const picture = await visit.picture();
    const download = visit.page.waitForEvent("download");
    await visit.press("Share", "Save view");
    const link = readFileSync(await (await download).path(), "utf8");

    await visit.open("ball.vgeo");
    assert.notEqual((await visit.settled()).view, saved.view);
    const file = join(setting("VGEO_SITE"), "../view.txt");
    writeFileSync(file, link);
    await visit.page.locator("input[type=file]").setInputFiles(file);
    const restored = () =>
      visit.page.waitForFunction((view) => document.querySelector("vgeo-viewer")?.view === view, saved.view);
    await restored();
    await visit.press("Share");

    await visit.run("frame");
    await visit.page.goto(link);
    await restored();
    await visit.settled();
    assert.ok(difference(picture, await visit.picture()) < 0.002);
  },

  async "a textured scan shows its own colours, with no second shadows"(visit) {
    await visit.open("scan.vgeo");
    const { look, shadows } = await visit.settled();
    assert.deepEqual([look, shadows], ["unlit", false]);
    await assertMatchesNative(visit);
    const isColoured = (pixel: Pixel) => Math.max(...pixel) - Math.min(...pixel) > 20;
    assert.ok(share(await visit.picture(), isColoured) > 0.03);
    await visit.run({ look: "clay" });
    assert.equal(share(await visit.picture(), isColoured), 0);
  },

  async "a phone has room for every tool, and fingers turn and pinch"(visit) {
    await visit.page.setViewportSize({ width: 320, height: 568 });
    for (const tool of ["View", "Look", "Light", "Measure", "Section", "Share"]) {
      await visit.page.getByRole("toolbar").getByText(tool).tap();
      for (const control of await visit.page.locator("button:visible, input:visible").all()) {
        const { x, y, width, height } = (await control.boundingBox()) ?? assert.fail(tool);
        assert.ok(x >= 0 && x + width <= 320 && y > 568 * 0.65 && y + height <= 568, tool);
        assert.ok(width >= 40 && height >= 40, tool);
      }
    }
    const start = camera(await visit.settled());
    const fingers = await visit.page.context().newCDPSession(visit.page);
    const swipe = async (from: number[], to: number[]) => {
      for (const [type, places] of [["touchStart", from], ["touchMove", to], ["touchEnd", []]] as const) {
        const touchPoints = places.map((x, id) => ({ x, y: 200, id }));
        await fingers.send("Input.dispatchTouchEvent", { type, touchPoints });
      }
    };
    await swipe([100], [200]);
    await swipe([100, 220], [130, 190]);
    const { eye, distance } = camera(await visit.settled());
    assert.ok(Math.abs(distance / start.distance - 2) < 0.01 && eye.x < start.eye.x);
  },
};

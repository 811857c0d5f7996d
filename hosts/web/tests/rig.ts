// Chromium, and the site that scripts/test-browser has made, on loopback.

import assert from "node:assert/strict";
import type { IncomingMessage, ServerResponse } from "node:http";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { PNG } from "pngjs";
import { files, listen } from "../site/serve.js";
import type { Command, Model, State, VgeoViewer } from "../src/vgeo-viewer.js";

/** Software rendering compiles its shaders slowly. */
export const PATIENCE_MS = 240_000;
export const GROUND = 63;

export function setting(name: string): string {
  return process.env[name] ?? assert.fail(`${name} is not set; run scripts/test browser`);
}

export function launch(): Promise<Browser> {
  const software = [
    "--use-webgpu-adapter=swiftshader",
    "--use-vulkan=swiftshader",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
  ];
  const args = ["--enable-unsafe-webgpu", "--enable-features=Vulkan", ...software];
  return chromium.launch({ executablePath: setting("VGEO_CHROMIUM"), args });
}

/** Answers a request, or leaves it to `pass`. */
export type Meddler = (request: IncomingMessage, response: ServerResponse, pass: () => void) => void;

/** A page with one element, and a server of its own. */
export class Visit {
  /** Everything that the console has shown. */
  readonly complaints: string[] = [];
  meddler?: Meddler;
  page!: Page;
  url = "";
  #close?: () => void;

  /** `line` gets every request, and `meddler` only those for models. */
  static async begin(browser: Browser, options: BrowserContextOptions = {}, line?: Meddler): Promise<Visit> {
    const visit = new Visit();
    const site = files(setting("VGEO_SITE"));
    const { server, url } = await listen((request, response) => {
      const pass = () => {
        site(request, response);
      };
      const meddler = line ?? (request.url?.endsWith(".vgeo") ? visit.meddler : undefined);
      if (meddler) meddler(request, response, pass);
      else pass();
    }, 0);
    visit.#close = () => {
      server.close().closeAllConnections();
    };
    visit.url = url;
    visit.page = await browser.newPage({ viewport: { width: 320, height: 180 }, ...options });
    visit.page.setDefaultTimeout(PATIENCE_MS);
    visit.page.on("console", (message) => visit.complaints.push(message.text()));
    visit.page.on("pageerror", (error) => visit.complaints.push(error.message));
    return visit;
  }

  async end() {
    await this.page.close();
    this.#close?.();
  }

  get element() {
    return this.page.locator("vgeo-viewer");
  }

  /** Shows another model, by default whole. The page stays, since its shaders take long to compile. */
  async open(src: string, meddler?: Meddler, view = "") {
    this.meddler = meddler;
    await this.element.evaluate((element: VgeoViewer, next) => {
      element.view = "";
      if (element.src === next.src) element.reload();
      else element.src = next.src;
      element.view = next.view;
    }, { src, view });
  }

  async reach(state: State) {
    // Input and resizes reach a page with its next frame.
    await this.page.evaluate("new Promise((go) => requestAnimationFrame(() => setTimeout(go)))");
    await this.page.locator('vgeo-viewer:is([state="settled"], [state="failed"])').waitFor();
    const now = await this.element.evaluate(({ state, error }: VgeoViewer) => ({ state, error }));
    assert.equal(now.state, state, now.error);
    return now.error;
  }

  async settled(): Promise<Model> {
    await this.reach("settled");
    return (await this.element.evaluate(({ model }: VgeoViewer) => model)) ?? assert.fail("no model");
  }

  async run(...commands: Command[]): Promise<Model> {
    await this.element.evaluate((element: VgeoViewer, all) => {
      all.forEach(element.run.bind(element));
    }, commands);
    return this.settled();
  }

  async press(...buttons: string[]) {
    for (const name of buttons) await this.page.getByRole("button", { name, exact: true }).last().click();
  }

  /** Without the text over it. */
  async picture(): Promise<PNG> {
    const figures = this.page.locator(".figures");
    await figures.evaluate((text: HTMLElement) => (text.hidden = true));
    const picture = await this.page.screenshot({ clip: (await this.page.locator("canvas").boundingBox()) ?? undefined });
    await figures.evaluate((text: HTMLElement) => (text.hidden = false));
    return PNG.sync.read(picture);
  }
}

export type Story = (visit: Visit) => Promise<void>;

export type Pixel = [red: number, green: number, blue: number];

export function pixels({ data }: PNG): Pixel[] {
  return Array.from({ length: data.length / 4 }, (_, at) => [...data.subarray(4 * at, 4 * at + 3)] as Pixel);
}

export function share(picture: PNG, counts: (pixel: Pixel, x: number) => boolean): number {
  return pixels(picture).filter((pixel, at) => counts(pixel, at % picture.width)).length / (picture.width * picture.height);
}

/** The share of pixels with a channel that differs by more than `tolerance`. */
export function difference(first: PNG, second: PNG, tolerance = 12): number {
  assert.deepEqual([first.width, first.height], [second.width, second.height]);
  const others = pixels(second);
  const differs = (pixel: Pixel, at: number) =>
    pixel.some((value, channel) => Math.abs(value - (others[at]?.[channel] ?? NaN)) > tolerance);
  return pixels(first).filter(differs).length / others.length;
}

/** The camera of a view. */
export function camera({ view }: Model) {
  const read = (key: string) => {
    const [x = NaN, y = NaN, z = NaN] = new URLSearchParams(view).get(key)?.split(",").map(Number) ?? [];
    return { x, y, z };
  };
  const [eye, target] = [read("eye"), read("target")];
  return { eye, target, distance: Math.hypot(eye.x - target.x, eye.y - target.y, eye.z - target.z) };
}

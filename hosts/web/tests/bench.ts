// `bench MODEL.vgeo...`: what the element costs the network, the page and memory. scripts/bench runs it.

import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { brotliCompressSync, gzipSync } from "node:zlib";
import type { VgeoViewer } from "../src/vgeo-viewer.js";
import { launch, setting, Visit } from "./rig.js";

const LATENCY_MS = 50;
const BYTES_A_MS = 20e6 / 8 / 1000;
const PROGRAM = ["vgeo-viewer.js", "vgeo-worker.js", "vgeo.wasm"];

const site = setting("VGEO_SITE");
const kilobytes = (bytes: number) => Math.round(bytes / 1000);
const programKb = (pack: (bytes: Buffer) => Buffer) =>
  kilobytes(PROGRAM.reduce((sum, name) => sum + pack(readFileSync(join(site, name))).length, 0));
console.log({ programKb: programKb((it) => it), gzip: programKb(gzipSync), brotli: programKb(brotliCompressSync) });

/** A request for the model. Its round is one more than that of any answered before it began. */
interface Request {
  round: number;
  bytes: number;
  ended: number;
}

async function measure(model: string) {
  const browser = await launch();
  const requests: Request[] = [];
  let lineIsFree = 0;
  const packed = new Map(PROGRAM.map((name) => [`/${name}`, gzipSync(readFileSync(join(site, name)))]));

  // One line for all requests, as a host that compresses the program would serve it.
  const visit = await Visit.begin(browser, { viewport: { width: 480, height: 360 + 44 } }, (request, response, pass) => {
    const [first = 0, last = -1] = request.headers.range?.match(/\d+/g)?.map(Number) ?? [];
    const program = packed.get(request.url ?? "");
    const poster = request.url === "/poster.png" ? statSync(join(site, "poster.png")).size : 0;
    const [now, bytes] = [Date.now(), program?.length ?? last + 1 - first + poster];
    lineIsFree = Math.max(lineIsFree, now + LATENCY_MS) + bytes / BYTES_A_MS;
    const round = 1 + Math.max(0, ...requests.filter((it) => it.ended <= now).map((it) => it.round));
    if (request.headers.range) requests.push({ round, bytes, ended: lineIsFree });
    void setTimeout(lineIsFree - now).then(() => {
      const headers = { "content-encoding": "gzip", "content-type": "text/javascript" };
      if (program) response.writeHead(200, headers).end(program);
      else pass();
    });
  });
  await visit.page.addInitScript(`
    addEventListener("vgeo-state", () => (globalThis.started ??= Date.now()));
    addEventListener("vgeo-open", () => (globalThis.opened = Date.now()));`);
  await visit.page.goto(`${visit.url}?model=${encodeURIComponent(model)}`);
  await visit.settled();
  const [started = NaN, opened = NaN] = await visit.page.evaluate<number[]>("[started, opened]");
  const early = requests.filter((it) => it.ended <= opened);
  const total = (some: Request[]) => kilobytes(some.reduce((sum, it) => sum + it.bytes, 0));
  console.log(model, {
    fileKb: kilobytes(statSync(join(site, model)).size),
    firstPicture: {
      roundTrips: Math.max(...early.map((it) => it.round)),
      kb: total(early),
      arrivedMs: Math.round(Math.max(...early.map((it) => it.ended)) - started),
      // This may wait for the GPU process, which is compiling.
      submittedMs: opened - started,
    },
    settledKb: total(requests),
  });

  // Close up from several sides, so that far more is read than is kept.
  for (const face of ["front", "left", "back"] as const) {
    await visit.element.evaluate((element: VgeoViewer, side) => {
      element.run({ face: side });
    }, face);
    await visit.page.mouse.move(240, 180);
    await visit.page.mouse.wheel(0, -600);
    await visit.settled();
  }
  const memory = await visit.element.evaluate(({ memoryUse }: VgeoViewer) => memoryUse);
  console.log(model, { afterTour: { readKb: total(requests), ...memory } });
  await visit.end();
  await browser.close();
}

for (const model of process.argv.slice(2)) await measure(model);

// Servers that misbehave, and a device that goes away.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { PNG } from "pngjs";
import { difference, type Meddler, setting, type Story, type Visit } from "./rig.js";

const read = (name: string) => readFileSync(join(setting("VGEO_SITE"), name));

function sendRange(file: Buffer, request: IncomingMessage, response: ServerResponse, pack = false) {
  const [first = 0, last = 0] = request.headers.range?.match(/\d+/g)?.map(Number) ?? [];
  const bytes = file.subarray(first, last + 1);
  response.setHeader("content-range", `bytes ${first}-${first + bytes.length - 1}/${file.length}`);
  if (pack) response.setHeader("content-encoding", "gzip");
  response.writeHead(206).end(pack ? gzipSync(bytes) : bytes);
}

/** Without shadows, which would double the time. */
const VIEW = "eye=0,0,3&target=0,0,0&shadows=0";

let right: PNG | undefined;

async function assertRightPicture(visit: Visit) {
  await visit.settled();
  right ??= await visit.picture();
  assert.ok(difference(await visit.picture(), right) < 0.002);
}

/** The story of a server from which the statue must come out right. */
const survives = (meddler: Meddler): Story => async (visit) => {
  await visit.open("statue.vgeo", meddler, VIEW);
  await assertRightPicture(visit);
};

const fails = (message: RegExp, meddler: Meddler): Story => async (visit) => {
  await visit.open("statue.vgeo", meddler, VIEW);
  assert.match(await visit.reach("failed"), message);
  assert.match(await visit.page.getByRole("alert").innerText(), message);
};

function changesAfter(answers: number): Story {
  return survives((request, response) => {
    sendRange(read(answers-- > 0 ? "ball.vgeo" : "statue.vgeo"), request, response);
  });
}

let requests = 0;

export const SERVERS: Record<string, Story> = {
  "a server that keeps to ranges gives the picture": survives((_request, _response, pass) => {
    pass();
  }),

  "so does one that ignores them": survives((_, response) => {
    response.end(read("statue.vgeo"));
  }),

  "so does one that fails, stalls and breaks off": survives((_, response, pass) => {
    const turn = requests++;
    if (turn === 0) response.writeHead(503).end();
    else if (turn === 3) response.writeHead(206, { "content-length": 99 }).write("cut", () => response.destroy());
    else if (turn !== 1) pass();
  }),

  "a file that changes after its head was read ends as the new one": changesAfter(1),
  "so does one that changes after the first picture": changesAfter(2),

  "a server that compresses ranges is named": fails(/^statue.vgeo: .*compress/, (request, response) => {
    sendRange(read("statue.vgeo"), request, response, true);
  }),

  "damaged detail is named": fails(/^statue.vgeo: .*checksum/, (request, response) => {
    sendRange(read("statue.vgeo").fill(0, 20_000), request, response);
  }),

  async "a missing file is named, as text, and can be tried again"(visit) {
    await visit.open("<b>statue.vgeo", undefined, VIEW);
    await visit.reach("failed");
    assert.match(await visit.page.getByRole("alert").innerText(), /^<b>statue.vgeo: .*status 404/);
    visit.meddler = (request, response) => {
      sendRange(read("statue.vgeo"), request, response);
    };
    await visit.press("Try again");
    await assertRightPicture(visit);
  },

  async "a lost device is replaced, and the view stays"(visit) {
    await visit.open("statue.vgeo", undefined, VIEW);
    await visit.settled();
    const [lost = assert.fail("no worker")] = visit.page.workers();
    await lost.evaluate(`{
      const { createCommandEncoder } = GPUDevice.prototype;
      let frames = 0;
      GPUDevice.prototype.createCommandEncoder = function (descriptor) {
        if (++frames === 4) this.destroy();
        return createCommandEncoder.call(this, descriptor);
      };
    }`);
    const next = visit.page.waitForEvent("worker");
    assert.equal((await visit.run({ look: "clay" })).look, "clay");
    await next;
    await visit.run({ look: "lit" });
    await assertRightPicture(visit);
  },
};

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

let right: PNG | undefined;

async function assertRightPicture(visit: Visit) {
  await visit.settled();
  right ??= await visit.picture();
  assert.ok(difference(await visit.picture(), right) < 0.002);
}

/** The story of a server from which the statue must come out right. */
const survives = (meddler: Meddler): Story => async (visit) => {
  await visit.open("statue.vgeo", meddler);
  await assertRightPicture(visit);
};

const fails = (message: RegExp, meddler: Meddler): Story => async (visit) => {
  await visit.open("statue.vgeo", meddler);
  assert.match(await visit.reach("failed"), message);
  assert.match(await visit.page.getByRole("alert").innerText(), message);
};

let [requests, headReads] = [0, 0];

export const SERVERS: Record<string, Story> = {
  "a server that keeps to ranges gives the picture": survives((_request, _response, pass) => {
    pass();
  }),

  "so does one that ignores them, and compresses the whole": survives((_, response) => {
    response.setHeader("content-encoding", "gzip").end(gzipSync(read("statue.vgeo")));
  }),

  "so does one that fails, stalls and breaks off": survives((_, response, pass) => {
    const turn = requests++;
    if (turn === 0) response.writeHead(503).end();
    else if (turn === 3) response.writeHead(206, { "content-length": 99 }).write("cut", () => response.destroy());
    else if (turn !== 1) pass();
  }),

  async "a file that changes under the reader ends as the new one"(visit) {
    const [ball, statue] = [read("ball.vgeo"), read("statue.vgeo")];
    await visit.open("statue.vgeo", (request, response) => {
      const isFirst = request.headers.range?.startsWith("bytes=0-") && ++headReads === 1;
      sendRange(isFirst ? ball : statue, request, response);
    });
    await visit.settled();
    assert.equal(headReads, 2);
    await visit.run("frame");
    await assertRightPicture(visit);
  },

  "a server that compresses ranges is named": fails(/^statue.vgeo: .*compress/, (request, response) => {
    sendRange(read("statue.vgeo"), request, response, true);
  }),

  "damaged detail is named": fails(/^statue.vgeo: .*checksum/, (request, response) => {
    sendRange(read("statue.vgeo").fill(0, 20_000), request, response);
  }),

  async "a missing file is named, as text, and can be tried again"(visit) {
    await visit.open("<b>statue.vgeo");
    await visit.reach("failed");
    assert.match(await visit.page.getByRole("alert").innerText(), /^<b>statue.vgeo: .*status 404/);
    visit.meddler = (request, response) => {
      sendRange(read("statue.vgeo"), request, response);
    };
    await visit.press("Try again");
    await assertRightPicture(visit);
  },

  async "a lost device is replaced, and the view stays"(visit) {
    await visit.open("statue.vgeo");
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
    assert.equal((await visit.run({ shadows: false })).shadows, false);
    await next;
    await visit.run({ shadows: true });
    await assertRightPicture(visit);
  },
};

// Runs the WebAssembly away from the page, so that no decoding ever holds it.

import init, { type Host, Viewer } from "../build/vgeo_web.js";
import type { Order, Report, Start, Status } from "./messages.js";

/** With more, the picture would lag behind the pointer. */
const FRAMES_IN_FLIGHT = 2;
/** Between turns of the loader, which need not wait for the screen. */
const LOADING_MS = 5;

const tell = (report: Report) => {
  postMessage(report);
};

/** Draws while there is something to draw, and then sleeps until the next order. */
class Loop implements Host {
  readonly #waiting: Order[] = [];
  #open?: { viewer: Viewer; memory: WebAssembly.Memory };
  #orders = 0;
  #inFlight = 0;
  /** How far the present model's first picture has come. */
  #picture: "none" | "drawn" | "shown" = "none";
  #isFrameDue = false;
  #isLoadingDue = false;
  #lastReport = "";

  async start({ module, canvas, memoryMib }: Start) {
    const { memory } = await init({ module_or_path: module });
    this.#open = { viewer: await Viewer.start(this, canvas, memoryMib), memory };
    this.#wake();
  }

  take(order: Order) {
    this.#waiting.push(order);
    this.#wake();
  }

  frameEnded() {
    this.#inFlight--;
    if (this.#picture === "drawn") this.#picture = "shown";
    this.#wake();
  }

  deviceLost() {
    tell("deviceLost");
  }

  failed(message: string) {
    tell({ failed: message });
  }

  #wake() {
    if (this.#isFrameDue) return;
    this.#isFrameDue = true;
    const frame = () => {
      this.#isFrameDue = false;
      this.#frame();
    };
    if (this.#picture !== "none") requestAnimationFrame(frame);
    else setTimeout(frame, LOADING_MS);
  }

  #frame() {
    if (!this.#open || this.#inFlight >= FRAMES_IN_FLIGHT) return;
    const { viewer, memory } = this.#open;
    for (const order of this.#waiting.splice(0)) {
      obey(viewer, order);
      this.#orders++;
      if ("open" in order) this.#picture = "none";
    }
    if (!viewer.isAtRest()) {
      if (viewer.frame()) {
        this.#inFlight++;
        if (this.#picture === "none") this.#picture = "drawn";
      }
      this.#wake();
      this.#load(viewer);
    }
    const status = JSON.parse(viewer.status()) as Status;
    status.hasPicture = this.#picture === "shown";
    status.isAtRest &&= this.#inFlight === 0;
    const report = { status, orders: this.#orders, heapBytes: memory.buffer.byteLength };
    const text = JSON.stringify(report);
    if (text !== this.#lastReport) tell(report);
    this.#lastReport = text;
  }

  #load(viewer: Viewer) {
    if (this.#isLoadingDue || viewer.isAtRest()) return;
    this.#isLoadingDue = true;
    const turn = () => {
      this.#isLoadingDue = false;
      this.#load(viewer);
    };
    setTimeout(turn, viewer.load() ? 0 : LOADING_MS);
  }
}

function obey(viewer: Viewer, order: Order) {
  if ("open" in order) viewer.open(...order.open);
  else if ("resize" in order) viewer.resize(...order.resize);
  else if ("apply" in order) viewer.apply(JSON.stringify(order.apply));
  else if ("restore" in order) viewer.restore(order.restore);
  else {
    const { turn = [0, 0], pan = [0, 0], anchor = [0, 0], zoom = 0 } = order.steer;
    viewer.steer(Float64Array.of(...turn, ...pan, ...anchor), zoom);
  }
}

// The browser starts its GPU process while the WebAssembly is still on its way.
void (navigator as { gpu?: { requestAdapter(): Promise<unknown> } }).gpu?.requestAdapter();

const loop = new Loop();
onmessage = ({ data }: MessageEvent<Start | Order>) => {
  if (!("module" in data)) {
    loop.take(data);
    return;
  }
  loop.start(data).catch((error: unknown) => {
    loop.failed(error instanceof Error ? error.message : String(error));
  });
};

// The element.

import { make } from "./dom.js";
import { Face } from "./face.js";
import { watchGestures } from "./gestures.js";
import type { Command, Model, Order, Report, Status } from "./messages.js";
import { Session } from "./session.js";
import { Toolbar } from "./toolbar.js";

export type { Command, Cut, Light, Look, Model, PicturePoint, Position, Side } from "./messages.js";

export type State = "loading" | "settled" | "failed";

/** What each event has as its `detail`. */
export interface ViewerEvents {
  /** The `state` attribute has changed. */
  "vgeo-state": State;
  /** The model is open, and its first picture has gone to the GPU. */
  "vgeo-open": Model;
  /** The share of the present view's data that has arrived. */
  "vgeo-progress": number;
  /** The camera or a tool has changed; this restores the new view. */
  "vgeo-view": string;
  /** Both ends of the ruler lie on the finest level. */
  "vgeo-measure": { length: number; error: number };
  /** The state has become `failed`, for this reason. */
  "vgeo-error": string;
}

declare global {
  interface HTMLElementTagNameMap {
    "vgeo-viewer": VgeoViewer;
  }
  // eslint-disable-next-line @typescript-eslint/no-empty-object-type -- it merges the events in
  interface HTMLElementEventMap extends TypedEvents {}
}
type TypedEvents = { [Name in keyof ViewerEvents]: CustomEvent<ViewerEvents[Name]> };

const DEFAULT_MEMORY_MIB = 512;
/** Denser screens gain little, and cost the square. */
const MAX_DENSITY = 2;
/** A device that is lost this often, with no settled picture between, is given up. */
const MAX_LOSSES = 3;
const NOTICE_MS = 4000;
/** After this long without progress, the user is told. */
const SLOW_MS = 5000;

/** `<vgeo-viewer src="statue.vgeo">` streams a model, and has tools to measure, cut and light it. */
export class VgeoViewer extends HTMLElement {
  static readonly observedAttributes = ["src", "memory", "view", "poster", "units"];

  readonly #toolbar = new Toolbar({
    run: this.run.bind(this),
    copyLink: () => void this.#copyLink(),
    saveView: this.#saveView.bind(this),
    openView: (file) => void file.text().then((text) => (this.view = text)),
  });
  readonly #face = new Face(this.attachShadow({ mode: "open" }), this.#toolbar);
  readonly #resizes = new ResizeObserver(this.#resize.bind(this));
  #session?: Session;
  #status?: Status;
  /** The order that opened the present model. */
  #opened = 0;
  #heapBytes = 0;
  #state: State = "loading";
  #error = "";
  /** The view that a new worker starts with. */
  #view = "";
  #losses = 0;
  #notice = "";
  #noticeTimer?: number;
  #isSlow = false;
  #slowTimer?: number;
  #isStartDue = false;

  constructor() {
    super();
    this.#face.retry.onclick = this.reload.bind(this);
    this.#toolbar.bar.onclick = this.#show.bind(this);
    watchGestures(this.#face.picture, {
      steer: (steer) => {
        this.#give({ steer });
      },
      drag: (point) => {
        if (this.#toolbar.tool === "Light") this.run({ lightFrom: point });
        return this.#toolbar.tool === "Light";
      },
      tap: (point, isDouble) => {
        if (this.#toolbar.tool === "Measure") this.run({ measure: point });
        else if (isDouble) this.run({ focus: point });
      },
      frame: this.run.bind(this, "frame"),
    });
  }

  /** The URL of a `.vgeo` file. */
  get src(): string {
    return this.getAttribute("src") ?? "";
  }

  set src(url: string) {
    this.setAttribute("src", url);
  }

  /** As the attribute. It is `loading` again whenever the picture has more to come. */
  get state(): State {
    return this.#state;
  }

  /** Why the state is `failed`. */
  get error(): string {
    return this.#error;
  }

  /** The model's size and the tools' settings, once it is open. */
  get model(): Model | null {
    return this.#status?.model ?? null;
  }

  /** What geometry and textures take of the GPU, and the WebAssembly of main memory. */
  get memoryUse(): { gpuBytes: number; heapBytes: number } {
    return { gpuBytes: this.#status?.gpuBytes ?? 0, heapBytes: this.#heapBytes };
  }

  /**
   * The camera and the tools' settings, as text. It can also be set to a whole link, or emptied so
   * that `reload` starts afresh.
   */
  get view(): string {
    return this.#view;
  }

  set view(text: string) {
    this.#view = text;
    if (text) this.#give({ restore: text });
  }

  /** The address of this page, with the present view. */
  get link(): string {
    const url = new URL(location.href);
    url.hash = this.view + (this.id && `&${String(new URLSearchParams({ viewer: this.id }))}`);
    return url.href;
  }

  /** Does what a user can do with the tools. It needs an open model. */
  run(command: Command) {
    this.#give({ apply: command });
  }

  /** Loads the model again, and keeps the view. */
  reload() {
    this.#losses = 0;
    if (this.#session && this.src) this.#open();
    else this.#restart();
  }

  connectedCallback() {
    this.#resizes.observe(this.#face.picture);
    addEventListener("hashchange", this.#followLink);
    if (!this.#status) this.#followLink();
    this.#restart();
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
    removeEventListener("hashchange", this.#followLink);
    this.#stop();
  }

  attributeChangedCallback(name: string, before: string | null, value: string | null) {
    if (name === "src" && before !== null && before !== value) this.#view = "";
    if (name === "view" && value) this.view = value;
    else if (name === "src" && before !== value) this.reload();
    else if (name === "memory" && before !== value) this.#restart();
    else this.#show();
  }

  readonly #followLink = () => {
    const keys = new URLSearchParams(location.hash.slice(1));
    if (keys.has("eye") && (keys.get("viewer") ?? this.id) === this.id) this.view = location.hash;
  };

  #stop() {
    this.#session?.end();
    this.#session = undefined;
    this.#watchProgress(false);
  }

  /** Waits for the other attributes that are being set at the same time. */
  #restart() {
    this.#stop();
    [this.#status, this.#error] = [undefined, ""];
    if (!this.isConnected) return;
    this.#enter("loading");
    if (this.#isStartDue) return;
    this.#isStartDue = true;
    queueMicrotask(() => {
      this.#isStartDue = false;
      if (this.isConnected && this.src) this.#start();
    });
  }

  #start() {
    const obstacle = findObstacle();
    if (obstacle) {
      this.#fail(obstacle);
      return;
    }
    const memory = Number(this.getAttribute("memory"));
    const memoryMib = memory >= 1 ? Math.min(memory, 4096) : DEFAULT_MEMORY_MIB;
    const start = { canvas: this.#face.newCanvas(), memoryMib };
    this.#session = new Session(start, this.#hear.bind(this));
    this.#resize();
    this.#open();
  }

  /** The worker stays, and with it the compiled shaders. */
  #open() {
    [this.#status, this.#error] = [undefined, ""];
    this.#give({ open: [make("a", { href: this.src }).href, this.src] });
    this.#opened = this.#session?.orders ?? 0;
    if (this.#view) this.#give({ restore: this.#view });
    this.#watchProgress(true);
    this.#enter("loading");
  }

  #resize() {
    const density = Math.min(devicePixelRatio, MAX_DENSITY);
    const { clientWidth, clientHeight } = this.#face.picture;
    const pixels = (side: number) => Math.round(side * density);
    this.#give({ resize: [pixels(clientWidth), pixels(clientHeight), density] });
  }

  #give(order: Order) {
    this.#session?.give(order);
    if (this.#session && this.#state === "settled") this.#enter("loading");
  }

  #hear(report: Report) {
    if (report === "deviceLost") {
      if (++this.#losses < MAX_LOSSES) this.#restart();
      else this.#fail("The browser keeps losing its graphics device.");
    } else if ("failed" in report) {
      this.#fail(report.failed);
    } else if (report.orders >= this.#opened) {
      this.#heapBytes = report.heapBytes;
      this.#follow(report.status, report.orders);
    }
  }

  #follow(status: Status, orders: number) {
    const isCurrent = () => orders === this.#session?.orders;
    const [before, { model, failure, progress, notice }] = [this.#status, status];
    this.#status = status;
    if (model && isCurrent()) this.#view = model.view;
    if (notice && notice !== before?.notice) this.#notify(notice);
    if (progress !== before?.progress) this.#watchProgress(!model || progress < 1);

    if (model && !before?.model) this.#emit("vgeo-open", model);
    if (progress !== before?.progress) this.#emit("vgeo-progress", progress);
    if (model && model.view !== before?.model?.view) this.#emit("vgeo-view", model.view);
    const measured = (it?: Model | null) => (it?.isPicking ? undefined : it?.distance);
    const distance = measured(model);
    if (distance && distance.length !== measured(before?.model)?.length) {
      this.#emit("vgeo-measure", distance);
    }

    // A listener may have given an order, or another model.
    if (this.#status !== status) return;
    const isAtRest = status.isAtRest && isCurrent();
    this.#error = failure && (isAtRest || this.#error) ? failure : "";
    if (isAtRest) {
      this.#losses = 0;
      this.#watchProgress(false);
    }
    this.#enter(this.#error ? "failed" : isAtRest ? "settled" : "loading");
  }

  #fail(message: string) {
    this.#stop();
    [this.#status, this.#error] = [undefined, message];
    this.#enter("failed");
  }

  #enter(state: State) {
    const isNew = this.getAttribute("state") !== state;
    this.#state = state;
    if (isNew) this.setAttribute("state", state);
    this.#show();
    if (isNew && state === "failed") this.#emit("vgeo-error", this.#error);
    if (isNew) this.#emit("vgeo-state", state);
  }

  #show() {
    const { hasPicture = false, progress = 0 } = this.#status ?? {};
    const isLoading = this.#state === "loading" && this.src !== "" && (!hasPicture || progress < 1);
    this.#toolbar.show(this.model);
    this.#face.picture.classList.toggle("measuring", this.#toolbar.tool === "Measure");
    this.#face.show({
      model: this.model,
      units: this.getAttribute("units") ?? "",
      hasPicture,
      poster: this.getAttribute("poster"),
      progress: isLoading ? (hasPicture ? progress : NaN) : null,
      message: this.#error || this.#notice || (this.#isSlow ? "Still waiting for the model…" : ""),
      canRetry: this.#error !== "" && !findObstacle(),
    });
  }

  #watchProgress(isExpected: boolean) {
    clearTimeout(this.#slowTimer);
    this.#isSlow = false;
    if (!isExpected) return;
    this.#slowTimer = window.setTimeout(() => {
      this.#isSlow = true;
      this.#show();
    }, SLOW_MS);
  }

  #notify(text: string) {
    clearTimeout(this.#noticeTimer);
    this.#notice = text;
    if (text) this.#noticeTimer = window.setTimeout(this.#notify.bind(this, ""), NOTICE_MS);
    this.#show();
  }

  #emit<Name extends keyof ViewerEvents>(name: Name, detail: ViewerEvents[Name]) {
    this.dispatchEvent(new CustomEvent(name, { detail, bubbles: true }));
  }

  async #copyLink() {
    history.replaceState(history.state, "", this.link);
    const copying = navigator.clipboard.writeText(this.link);
    this.#notify(await copying.then(() => "The link is copied.", () => "The link is in the address bar."));
  }

  #saveView() {
    const href = `data:text/plain,${encodeURIComponent(`${this.link}\n`)}`;
    make("a", { href, download: "view.txt" }).click();
  }
}

function findObstacle(): string | undefined {
  if (location.protocol === "file:") return "This page must come from a web server, not from a file.";
  if (!isSecureContext) return "The model needs WebGPU, which browsers give only to https pages.";
  if ((navigator as { gpu?: unknown }).gpu) return undefined;
  return "This browser has no WebGPU, so it cannot show the model. A current Chrome, Edge, Firefox or Safari can.";
}

if (!customElements.get("vgeo-viewer")) customElements.define("vgeo-viewer", VgeoViewer);

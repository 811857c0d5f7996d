// One worker, drawing on one canvas.

import type { Order, Report, Start } from "./messages.js";

let compiled: Promise<WebAssembly.Module> | undefined;

/** All elements share the module. It is not streamed, which would need its MIME type to be right. */
async function compile(): Promise<WebAssembly.Module> {
  const url = new URL("./vgeo.wasm", import.meta.url);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url.href}: the server answers with status ${response.status}`);
  return WebAssembly.compile(await response.arrayBuffer());
}

function startWorker(): Worker {
  // Bundlers look for this very expression.
  if (new URL(import.meta.url).origin === location.origin) {
    return new Worker(new URL("./vgeo-worker.js", import.meta.url), { type: "module" });
  }
  // A worker must start from the page's origin, but may import from a CDN's.
  const script = `import ${JSON.stringify(new URL("./vgeo-worker.js", import.meta.url))};`;
  const blob = new Blob([script], { type: "text/javascript" });
  return new Worker(URL.createObjectURL(blob), { type: "module" });
}

export class Session {
  /** How many orders it has been given. */
  orders = 0;
  readonly #worker = startWorker();
  #isEnded = false;

  constructor(start: Omit<Start, "module">, hear: (report: Report) => void) {
    const tell = (report: Report) => {
      if (!this.#isEnded) hear(report);
    };
    this.#worker.onmessage = ({ data }: MessageEvent<Report>) => {
      tell(data);
    };
    this.#worker.onerror = (event) => {
      tell({ failed: event.message || "The server does not have vgeo-worker.js." });
    };
    compiled ??= compile();
    compiled.then(
      (module) => {
        this.#worker.postMessage({ ...start, module }, [start.canvas]);
      },
      (error: unknown) => {
        compiled = undefined;
        tell({ failed: `The viewer cannot start. ${String(error)}` });
      },
    );
  }

  give(order: Order) {
    this.orders++;
    this.#worker.postMessage(order);
  }

  /** Frees its memory, its device and its connections. */
  end() {
    this.#isEnded = true;
    this.#worker.terminate();
  }
}

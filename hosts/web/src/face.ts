// All that the element shows around the picture.

import { make, setText } from "./dom.js";
import type { Model } from "./messages.js";
import style from "./style.css";
import type { Toolbar } from "./toolbar.js";

export interface Shown {
  model: Model | null;
  units: string;
  hasPicture: boolean;
  poster: string | null;
  /** From 0 to 1; `NaN` while it is unknown, and `null` once nothing is loading. */
  progress: number | null;
  message: string;
  canRetry: boolean;
}

export class Face {
  readonly picture = make("div", {
    className: "picture",
    tabIndex: 0,
    role: "application",
    ariaLabel: "3D model. Arrow keys turn it, and plus and minus zoom.",
  });
  readonly retry = make("button", { type: "button" }, "Try again");
  readonly #poster = make("img", { alt: "", hidden: true });
  readonly #progress = make("progress", { ariaLabel: "Loading", hidden: true });
  readonly #size = make("div");
  readonly #distance = make("div", { className: "distance", role: "status" });
  readonly #text = make("span");
  readonly #message = make("div", { className: "message", role: "alert" }, this.#text, this.retry);

  constructor(root: ShadowRoot, toolbar: Toolbar) {
    // Unlike a style element, this passes a strict content security policy.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(style);
    root.adoptedStyleSheets = [sheet];
    const figures = make("div", { className: "figures" }, this.#size, this.#distance);
    const layers = [this.picture, this.#poster, this.#progress, figures, toolbar.panel, this.#message];
    root.append(make("div", { className: "stage" }, ...layers), toolbar.bar);
  }

  /** A canvas can be handed to only one worker, so each gets a new one. */
  newCanvas(): OffscreenCanvas {
    const canvas = make("canvas");
    this.picture.replaceChildren(canvas);
    return canvas.transferControlToOffscreen();
  }

  show({ model, units, hasPicture, poster, progress, message, canRetry }: Shown) {
    this.picture.classList.toggle("empty", !hasPicture);
    this.#poster.hidden = hasPicture || !poster;
    if (poster && this.#poster.getAttribute("src") !== poster) this.#poster.src = poster;
    this.#progress.hidden = progress === null;
    if (progress === null || Number.isNaN(progress)) this.#progress.removeAttribute("value");
    else this.#progress.value = progress;
    setText(this.#size, model ? `${model.sizeText} ${units}` : "");
    const refining = model?.isPicking ? " …" : "";
    setText(this.#distance, model?.distanceText ? `${model.distanceText} ${units}${refining}` : "");
    setText(this.#text, message);
    this.#message.hidden = !message;
    this.retry.hidden = !canRetry;
  }
}

// The row of tools, and the panel of the one that is open.

import { make } from "./dom.js";
import type { Command, Cut, Model } from "./messages.js";

const SIDES = ["front", "back", "left", "right", "top", "bottom"] as const;
const LOOKS = ["lit", "unlit", "clay"] as const;
const CUTS = ["x", "y", "z", "view"] as const;

export type Tool = "View" | "Look" | "Light" | "Measure" | "Section" | "Share";

export interface Actions {
  run(command: Command): void;
  copyLink(): void;
  saveView(): void;
  openView(file: File): void;
}

const title = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);

export class Toolbar {
  readonly bar = make("div", { className: "bar", role: "toolbar", ariaLabel: "Tools" });
  readonly panel = make("div", { className: "panel", hidden: true });
  tool?: Tool;
  /** The section that the slider moves. */
  #cut: Cut = "x";
  #model?: Model;
  readonly #actions: Actions;
  readonly #updates: ((model: Model) => void)[] = [];

  constructor(actions: Actions) {
    this.#actions = actions;
    const panels: [Tool, HTMLElement[]][] = [
      ["View", this.#view()],
      ["Look", LOOKS.map((look) => this.#command(title(look), { look }, (it) => it.look === look))],
      ["Light", this.#light()],
      ["Measure", [hint("Tap two points."), this.#command("Clear", "clearRuler")]],
      ["Section", this.#section()],
      ["Share", this.#share()],
    ];
    for (const [tool, controls] of panels) {
      const toggle = () => {
        this.tool = this.tool === tool ? undefined : tool;
        this.panel.hidden = !this.tool;
        this.panel.replaceChildren(...controls);
      };
      this.bar.append(this.#button(tool, toggle, () => this.tool === tool));
    }
    this.show(null);
  }

  show(model: Model | null) {
    this.#model = model ?? undefined;
    this.bar.inert = this.panel.inert = !model;
    if (model) for (const update of this.#updates) update(model);
  }

  #view() {
    return [
      this.#command("Fit", "frame"),
      this.#switch("Orthographic", "orthographic"),
      ...SIDES.map((face) => this.#command(title(face), { face })),
    ];
  }

  #light() {
    const slider = (label: string, key: "azimuth" | "elevation", range: [number, number]) =>
      this.#slider(label, range, ({ light }) => light[key], (value, { light }) => ({
        light: { ...light, [key]: value },
      }));
    return [
      hint("Drag the picture to move the light."),
      this.#command("Raking", "rake"),
      this.#switch("Shadows", "shadows"),
      slider("Direction", "azimuth", [-180, 180]),
      slider("Height", "elevation", [0, 90]),
    ];
  }

  #section() {
    const depth = (model: Model, cut: Cut) => model.sections[CUTS.indexOf(cut)] ?? null;
    const choose = (cut: Cut) => (model: Model) => {
      // A press on a section that is on first hands it the slider, and only then ends it.
      const isOn = depth(model, cut) !== null;
      if (!isOn || this.#cut === cut) this.#actions.run({ section: [cut, isOn ? null : 0.5] });
      this.#cut = cut;
    };
    return [
      ...CUTS.map((cut) => this.#button(title(cut), choose(cut), (it) => depth(it, cut) !== null)),
      this.#button("Flip", () => {
        this.#actions.run({ flip: this.#cut });
      }),
      this.#slider("Depth", [0, 1], (it) => depth(it, this.#cut) ?? 0, (value) => ({
        section: [this.#cut, value],
      })),
    ];
  }

  #share() {
    const chooser = make("input", { type: "file", hidden: true });
    chooser.onchange = () => {
      for (const file of chooser.files ?? []) this.#actions.openView(file);
      chooser.value = "";
    };
    return [
      this.#button("Copy link", this.#actions.copyLink.bind(this.#actions)),
      this.#button("Save view", this.#actions.saveView.bind(this.#actions)),
      this.#button("Open view", chooser.click.bind(chooser)),
      chooser,
    ];
  }

  #button(label: string, press: (model: Model) => void, isOn?: (model: Model) => boolean) {
    const button = make("button", { type: "button" }, label);
    button.onclick = () => {
      if (!this.#model) return;
      press(this.#model);
      this.show(this.#model);
    };
    if (isOn) this.#updates.push((model) => (button.ariaPressed = String(isOn(model))));
    return button;
  }

  #command(label: string, command: Command, isOn?: (model: Model) => boolean) {
    const run = () => {
      this.#actions.run(command);
    };
    return this.#button(label, run, isOn);
  }

  #switch(label: string, key: "orthographic" | "shadows") {
    const toggle = (model: Model) => {
      this.#actions.run({ [key]: !model[key] } as Command);
    };
    return this.#button(label, toggle, (model) => model[key]);
  }

  #slider(
    label: string,
    [min, max]: [number, number],
    read: (model: Model) => number,
    write: (value: number, model: Model) => Command,
  ) {
    const slider = make("input", { type: "range", min: `${min}`, max: `${max}`, step: "any" });
    slider.oninput = () => {
      if (this.#model) this.#actions.run(write(slider.valueAsNumber, this.#model));
    };
    this.#updates.push((model) => {
      // The model lags a frame behind a slider that is being dragged.
      if (!slider.matches(":active")) slider.valueAsNumber = read(model);
    });
    return make("label", {}, label, slider);
  }
}

function hint(text: string) {
  return make("span", {}, text);
}

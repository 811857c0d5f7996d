// What the element and its worker say to each other.

/** Fractions of the picture's width and height, from its top left corner. */
export type PicturePoint = [x: number, y: number];
export type Position = [x: number, y: number, z: number];
export type Look = "lit" | "unlit" | "clay";
export type Side = "front" | "back" | "left" | "right" | "top" | "bottom";
export type Cut = "x" | "y" | "z" | "view";

/** Degrees clockwise from the top of the picture, and out of its plane. */
export interface Light {
  azimuth: number;
  elevation: number;
}

/** Something that a user can do. These are the `Command`s of the `vgeo-tools` crate. */
export type Command =
  | "frame"
  | { face: Side }
  | { orthographic: boolean }
  | { look: Look }
  | { light: Light }
  | { lightFrom: PicturePoint }
  | "rake"
  | { shadows: boolean }
  | { section: [cut: Cut, depth: number | null] }
  | { flip: Cut }
  | { focus: PicturePoint }
  | { measure: PicturePoint }
  | "clearRuler";

/** A model, and how it is shown. Lengths are in the model's own units. */
export interface Model {
  /** The text that restores this view. */
  view: string;
  triangles: number;
  /** Along X, Y and Z. */
  size: Position;
  sizeText: string;
  orthographic: boolean;
  look: Look;
  light: Light;
  shadows: boolean;
  /** The share that each section cuts away, for x, y, z and view. */
  sections: (number | null)[];
  /** The ends of the ruler. */
  points: Position[];
  distance: { length: number; error: number } | null;
  distanceText: string | null;
  /** Whether a point is still being found, or refined to the finest level. */
  isPicking: boolean;
}

export interface Status {
  hasPicture: boolean;
  isAtRest: boolean;
  progress: number;
  failure: string | null;
  notice: string;
  gpuBytes: number;
  model: Model | null;
}

/** Drags are in heights of the picture, and the anchor of a zoom is counted from its middle. */
export interface Gesture {
  turn?: [number, number];
  pan?: [number, number];
  anchor?: [number, number];
  /** The logarithm of the magnification. */
  zoom?: number;
}

export interface Start {
  module: WebAssembly.Module;
  canvas: OffscreenCanvas;
  memoryMib: number;
}

export type Order =
  | { open: [url: string, name: string] }
  | { resize: [width: number, height: number, density: number] }
  | { steer: Gesture }
  | { apply: Command }
  | { restore: string };

export type Report =
  /** `orders` counts those that the status takes into account. */
  | { status: Status; orders: number; heapBytes: number }
  | { failed: string }
  | "deviceLost";

// Mouse, touch and keys on the picture.

import type { Gesture, PicturePoint } from "./messages.js";

/** A press that moves no further than this, in CSS pixels, is a tap. */
const TAP_SLOP = 6;
const DOUBLE_TAP = { ms: 350, slop: 24 };
/** The zoom for each unit of a wheel's pixels, lines and pages. */
const WHEEL_ZOOM = [0.0015, 0.05, 0.5];
const KEY_STEP = 0.05;
const ARROWS: Record<string, [number, number] | undefined> = {
  ArrowLeft: [-KEY_STEP, 0],
  ArrowRight: [KEY_STEP, 0],
  ArrowUp: [0, -KEY_STEP],
  ArrowDown: [0, KEY_STEP],
};
const ZOOM_KEYS: Record<string, number | undefined> = { "+": 0.2, "=": 0.2, "-": -0.2 };

export interface Listener {
  steer(gesture: Gesture): void;
  /** Returns whether it takes this drag of one finger, which otherwise turns the model. */
  drag(point: PicturePoint): boolean;
  tap(point: PicturePoint, isDouble: boolean): void;
  frame(): void;
}

type Pair = [x: number, y: number];

const place = (event: MouseEvent): Pair => [event.clientX, event.clientY];
const apart = ([ax, ay]: Pair, [bx, by]: Pair) => Math.hypot(ax - bx, ay - by);

function middle(places: Pair[]): Pair {
  const mean = (axis: 0 | 1) => places.reduce((sum, at) => sum + at[axis], 0) / places.length;
  return [mean(0), mean(1)];
}

export function watchGestures(picture: HTMLElement, listener: Listener) {
  const pointers = new Map<number, Pair>();
  /** Where a press began, while it may still be a tap. */
  let press: Pair | undefined;
  let lastTap: { at: Pair; time: number } | undefined;

  const fraction = ([x, y]: Pair): PicturePoint => {
    const box = picture.getBoundingClientRect();
    return [(x - box.left) / box.width, (y - box.top) / box.height];
  };
  const fromMiddle = ([x, y]: Pair): Pair => {
    const { left, top, width, height } = picture.getBoundingClientRect();
    return [(x - left - width / 2) / height, (y - top - height / 2) / height];
  };

  picture.addEventListener("pointerdown", (event) => {
    picture.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, place(event));
    press = pointers.size === 1 && event.button === 0 ? place(event) : undefined;
  });

  picture.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId) || (press && apart(press, place(event)) <= TAP_SLOP)) return;
    press = undefined;
    const before = [...pointers.values()];
    const after = [...pointers.set(event.pointerId, place(event)).values()];
    const [from, anchor] = [fromMiddle(middle(before)), fromMiddle(middle(after))];
    const drag: Pair = [anchor[0] - from[0], anchor[1] - from[1]];
    if (pointers.size > 1) {
      const spread = (places: Pair[]) => Math.max(1, ...places.map((at) => apart(at, middle(places))));
      listener.steer({ pan: drag, anchor, zoom: Math.log(spread(after) / spread(before)) });
    } else if (event.buttons > 1 || event.shiftKey) {
      listener.steer({ pan: drag });
    } else if (!listener.drag(fraction(place(event)))) {
      listener.steer({ turn: drag });
    }
  });

  picture.addEventListener("pointerup", (event) => {
    if (!press) return;
    const isDouble =
      lastTap !== undefined &&
      event.timeStamp - lastTap.time < DOUBLE_TAP.ms &&
      apart(lastTap.at, press) < DOUBLE_TAP.slop;
    lastTap = isDouble ? undefined : { at: press, time: event.timeStamp };
    listener.tap(fraction(press), isDouble);
  });

  for (const end of ["pointerup", "pointercancel"] as const) {
    picture.addEventListener(end, (event) => {
      pointers.delete(event.pointerId);
      press = undefined;
    });
  }

  const wheel = (event: WheelEvent) => {
    event.preventDefault();
    // A pinch on a touchpad comes as a fine wheel with Ctrl held.
    const rate = (WHEEL_ZOOM[event.deltaMode] ?? 0) * (event.ctrlKey ? 6 : 1);
    listener.steer({ zoom: -event.deltaY * rate, anchor: fromMiddle(place(event)) });
  };
  picture.addEventListener("wheel", wheel, { passive: false });

  picture.addEventListener("contextmenu", (event) => {
    event.preventDefault();
  });

  picture.addEventListener("keydown", (event) => {
    const [arrow, zoom] = [ARROWS[event.key], ZOOM_KEYS[event.key]];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (arrow) listener.steer(event.shiftKey ? { pan: arrow } : { turn: arrow });
    else if (zoom) listener.steer({ zoom });
    else if (event.key === "f" || event.key === "Home") listener.frame();
    else return;
    event.preventDefault();
  });
}

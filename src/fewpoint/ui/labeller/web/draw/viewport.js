// An element that shows clouds through a camera. It draws only when asked, and one frame at a time.

import { oneAtATime } from "../server.js";
import { Camera } from "./camera.js";
import { Cut } from "./cut.js";
import { Overlay } from "./overlay.js";
import { Renderer } from "./renderer.js";

/**
 * @import { ScanFacts } from "../types"
 * @import { Cloud } from "./cloud.js"
 * @import { Layer, Style } from "./renderer.js"
 */

const SMOOTH_FRAME = 45; // milliseconds
const REST = 140; // milliseconds without a move, after which everything is drawn

/**
 * Fires "rest" when the camera or the cut has stopped changing, "drawn" after each frame, "busy" when
 * `drawing` changes, and "overlay" when that has been wiped and may be drawn on.
 */
export class Viewport extends EventTarget {
  camera = new Camera();
  cut = new Cut();
  /**
   * The most needed first, since a slow machine leaves out the last while the camera moves.
   * @type {Layer[]}
   */
  layers = [];
  /** @type {Cloud | null} */
  pins = null;
  drawing = false;
  #scan;
  #style;
  #resting = 0;
  #pointsInMotion = Infinity;

  /**
   * @param {HTMLElement} element
   * @param {() => ScanFacts} scan
   * @param {Style} style
   */
  constructor(element, scan, style) {
    super();
    const [points, marks] = [0, 1].map(() => document.createElement("canvas"));
    element.prepend(points, marks);
    this.element = element;
    this.renderer = new Renderer(points);
    this.overlay = new Overlay(marks, this.camera);
    this.#scan = scan;
    this.#style = style;
    points.addEventListener("webglcontextlost", (event) => event.preventDefault());
    points.addEventListener("webglcontextrestored", () => location.reload());
    this.measure();
    new ResizeObserver(() => this.measure() && this.jumped()).observe(element);
  }

  get moving() {
    return this.#resting !== 0;
  }

  /** Take the element's size, and say whether that has changed. */
  measure() {
    const { clientWidth: width, clientHeight: height } = this.element;
    const changed = width > 0 && (width !== this.camera.width || height !== this.camera.height);
    if (changed) Object.assign(this.camera, { width, height });
    return changed;
  }

  /** Show a change of the camera or the cut that more will follow. */
  moved() {
    clearTimeout(this.#resting);
    this.#resting = setTimeout(() => this.jumped(), REST);
    this.redraw();
  }

  /** Show a change of the camera or the cut that is complete. */
  jumped() {
    clearTimeout(this.#resting);
    this.#resting = 0;
    this.redraw();
    this.dispatchEvent(new Event("rest"));
  }

  redraw = oneAtATime(
    async () => {
      await new Promise(requestAnimationFrame);
      const [layers, start] = [this.moving ? this.#thinned() : this.layers, performance.now()];
      const isNew = this.renderer.draw(
        layers,
        this.pins,
        this.camera,
        this.cut,
        this.#scan().box,
        this.#style,
      );
      this.redrawOverlay();
      await this.renderer.finished();
      if (isNew) this.#pointsInMotion = (countPoints(layers) * SMOOTH_FRAME) / (performance.now() - start);
      this.dispatchEvent(new Event("drawn"));
    },
    (drawing) => {
      this.drawing = drawing;
      this.dispatchEvent(new Event("busy"));
    },
  );

  redrawOverlay() {
    this.overlay.begin(this.#scan().unit);
    this.dispatchEvent(new Event("overlay"));
  }

  /** As many of the layers as can be drawn smoothly, with larger points to make up for the rest. */
  #thinned() {
    const total = countPoints(this.layers);
    let left = Math.max(this.#pointsInMotion, total / 12);
    const kept = this.layers.filter(({ cloud }) => {
      left -= cloud.count;
      return left + cloud.count > 0;
    });
    const growth = Math.sqrt(total / (countPoints(kept) || 1));
    return kept.map((layer) => ({ ...layer, growth: layer.growth * growth }));
  }
}

/** @param {Layer[]} layers */
export function countPoints(layers) {
  return layers.reduce((sum, { cloud }) => sum + cloud.count, 0);
}

// A point that waits for its class, cut out with its surroundings from the side and from above.

import { buttonFor, find } from "../dom.js";
import { DOWN } from "../draw/camera.js";
import { Cloud } from "../draw/cloud.js";
import { add } from "../draw/vector.js";
import { Viewport } from "../draw/viewport.js";
import { bytes, oneAtATime } from "../server.js";

/**
 * @import { Question, Vector } from "../types"
 * @import { Navigation } from "../navigation.js"
 * @import { Server } from "../server.js"
 */

// These four are shares of the cut-out's radius.
const CLOSE = 0.5; // what the side view shows, unless the point is higher up
const SLAB = 0.28;
const BEHIND = 0.07; // how far the slab's middle is behind the point, so that little hides it
/** @type {Vector} */
const AROUND = [1, 1, 0.5]; // what the main view shows
const STYLE = { pointSize: 0.8, lighting: true };

export class QuestionCard {
  #server;
  #navigation;
  #card = find("#question");
  /** @type {Viewport[]} */
  #views = [];
  /**
   * The question whose cut-outs are on the screen. No other can be answered.
   * @type {Question | null}
   */
  #seen = null;

  /**
   * @param {Server} server
   * @param {Navigation} navigation
   */
  constructor(server, navigation) {
    this.#server = server;
    this.#navigation = navigation;
    server.watchPart(
      ({ asking, question }) => [asking, question?.serial],
      () => {
        this.#card.hidden = !server.state.asking;
        this.#see(null);
        this.#load();
      },
    );
    server.addEventListener("refusal", this.#load);
  }

  /**
   * Give a class as the answer or, with no question, make it the one that labels get.
   * @param {number} number
   */
  pick(number) {
    if (!this.#server.state.asking) this.#server.act("choose_class", { number });
    else if (this.#seen) this.#server.act("answer", { number, serial: this.#seen.serial });
    this.#see(null);
  }

  /** @param {Question | null} question */
  #see(question) {
    this.#seen = question;
    this.#card.setAttribute("aria-busy", String(!question));
  }

  #load = oneAtATime(async () => {
    const { question } = this.#server.state;
    if (!question) return;
    const data = await bytes("cutout");
    const isCurrent = () => this.#server.state.question?.serial === question.serial;
    if (!isCurrent()) return;
    for (const part of /** @type {const} */ (["title", "height", "note"])) {
      find(`#question .${part}`).textContent = question[part];
    }
    buttonFor("previous").hidden = !question.hasPrevious;
    if (!this.#views.length)
      this.#views = ["#from-side", "#from-above"].map((selector) => this.#view(selector));

    const [side, above] = this.#views;
    const { centre, radius, floor, ceiling, yaw } = question;
    const close = Math.max(CLOSE * radius, 0.8 * (centre[2] - floor));
    Object.assign(side.camera, {
      yaw,
      pitch: 0,
      target: [centre[0], centre[1], (centre[2] + floor) / 2 + close / 6],
    });
    Object.assign(above.camera, { yaw, pitch: DOWN, target: centre });
    above.cut.highest = ceiling ?? Infinity;
    find("#from-above span").textContent =
      ceiling === null ? "From above" : "From above, under what covers it";
    const drawn = this.#views.map((view) => {
      for (const { cloud } of view.layers) cloud.release();
      view.layers = [{ cloud: Cloud.coloured(view.renderer.gl, data), growth: 1 }];
      view.measure();
      const { focal, width, height } = view.camera;
      view.camera.distance = 2 * focal * (view === side ? close / Math.min(width, height) : radius / width);
      return new Promise((resolve) => view.addEventListener("drawn", resolve, { once: true }));
    });
    this.#turn(0);
    await Promise.all(drawn);
    if (!isCurrent()) return;
    this.#see(question);
    this.#navigation.flyTo([add(centre, AROUND, -radius), add(centre, AROUND, radius)]);
  });

  /** @param {string} selector */
  #view(selector) {
    const view = new Viewport(find(selector), () => this.#server.state.scan, STYLE);
    view.camera.flat = true;
    view.addEventListener("overlay", () => {
      const { question } = this.#server.state;
      if (question) view.overlay.sight(question.centre);
    });
    view.element.addEventListener(
      "pointermove",
      ({ buttons, movementX }) => buttons && this.#turn(-movementX / 100),
    );
    view.element.addEventListener("wheel", (event) => {
      event.preventDefault();
      if (this.#seen) view.camera.zoom(this.#seen.centre, event.deltaY > 0 ? 1.2 : 1 / 1.2);
      view.redraw();
    });
    return view;
  }

  /**
   * Turn both views about the point, and the side view's slab with them.
   * @param {number} angle
   */
  #turn(angle) {
    const { question } = this.#server.state;
    if (!question) return;
    const [{ camera, cut }] = this.#views;
    for (const view of this.#views) {
      view.camera.yaw += angle;
      view.redraw();
    }
    cut.sliceAt(
      add(question.centre, camera.axes[2], -BEHIND * question.radius),
      camera.yaw,
      SLAB * question.radius,
    );
  }
}

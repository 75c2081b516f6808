// Keeps the main viewport supplied with the nodes that the server chooses for it, their colours, and the pins.

import { Cloud, COLOUR_BYTES, POINT_BYTES } from "./draw/cloud.js";
import { bytes, oneAtATime, post } from "./server.js";

/**
 * @import { Layer } from "./draw/renderer.js"
 * @import { Viewport } from "./draw/viewport.js"
 * @import { Server } from "./server.js"
 */

const SPARE_NODES = 2500; // that stay on the graphics card after they leave the view
const GAP_COVER = 0.8; // a node's points shrink once any part of it is refined, but must cover the other parts

/** Fires "busy" when `loading` changes. */
export class Scene extends EventTarget {
  loading = false;
  /** @type {Layer[]} */
  nodes = [];
  #server;
  #viewport;
  /**
   * By node, the longest unused first.
   * @type {Map<number, Cloud>}
   */
  #clouds = new Map();
  #pinsVersion = "";
  #view = "";

  /**
   * @param {Server} server
   * @param {Viewport} viewport
   */
  constructor(server, viewport) {
    super();
    this.#server = server;
    this.#viewport = viewport;
    viewport.addEventListener("rest", this.#update);
    server.addEventListener("link", this.#update);
    server.watch(this.#update);
  }

  #update = oneAtATime(
    async () => {
      if (this.#server.trouble) return;
      const [view, nodes] = await this.#nodesInView();
      const changes = await Promise.all([this.#colour(nodes), this.#fetchPins()]);
      this.#view = view;
      if (nodes === this.nodes && !changes.includes(true)) return;
      this.nodes = nodes;
      this.#viewport.layers = nodes;
      this.#viewport.redraw();
      this.#releaseSpare();
    },
    (loading) => {
      this.loading = loading;
      this.dispatchEvent(new Event("busy"));
    },
  );

  /**
   * What the view is known by, and its nodes. Those are `this.nodes` itself if they have not changed.
   * @returns {Promise<[string, Layer[]]>}
   */
  async #nodesInView() {
    const { camera, cut, renderer, moving } = this.#viewport;
    const seen = { planes: [...camera.planes, ...cut.planes], eye: camera.flat ? null : camera.eye };
    const view = JSON.stringify([seen, this.#server.state.scan.nodes]);
    if (view === this.#view || moving) return [this.#view, this.nodes];
    const pixels = camera.flat ? 1 / camera.pixelAt() : camera.focal;
    const answer = await (await post("view", seen)).json();
    this.#server.accept(answer.state);
    /** @type {[node: number, count: number, growth: number][]} */
    const chosen = answer.nodes;

    const missing = chosen.filter(([node]) => !this.#clouds.has(node));
    if (missing.length) {
      const data = await bytes("node_points", { nodes: missing.map(([node]) => node) });
      let start = 0;
      for (const [node, count] of missing) {
        this.#clouds.set(node, new Cloud(renderer.gl, data.slice(start, start + count * POINT_BYTES), node));
        start += count * POINT_BYTES;
      }
    }
    const least = Math.round(2 * GAP_COVER * answer.widestGap * pixels) / 2;
    const nodes = chosen.map(([node, , growth]) => {
      const cloud = /** @type {Cloud} */ (this.#clouds.get(node));
      this.#clouds.delete(node);
      this.#clouds.set(node, cloud);
      return { cloud, growth, least };
    });
    const before = new Map(this.nodes.map(({ cloud, growth }) => [cloud, growth]));
    const same =
      least === this.nodes[0]?.least &&
      nodes.length === before.size &&
      nodes.every((each) => before.get(each.cloud) === each.growth);
    return [view, same ? this.nodes : nodes];
  }

  /** @param {Layer[]} nodes */
  async #colour(nodes) {
    const { colouring } = this.#server.state;
    const stale = nodes.map(({ cloud }) => cloud).filter((cloud) => cloud.colouring !== colouring);
    if (!stale.length) return false;
    const data = await bytes("node_colours", { nodes: stale.map((cloud) => cloud.node) });
    let start = 0;
    for (const cloud of stale) {
      cloud.paint(new Uint32Array(data.slice(start, start + cloud.count * COLOUR_BYTES)));
      cloud.colouring = colouring;
      start += cloud.count * COLOUR_BYTES;
    }
    return true;
  }

  async #fetchPins() {
    const { pins } = this.#server.state;
    if (pins === this.#pinsVersion) return false;
    const cloud = Cloud.coloured(this.#viewport.renderer.gl, await bytes("pins"));
    this.#viewport.pins?.release();
    this.#viewport.pins = cloud;
    this.#pinsVersion = pins;
    return true;
  }

  #releaseSpare() {
    for (const [node, cloud] of this.#clouds) {
      if (this.#clouds.size <= this.nodes.length + SPARE_NODES) break;
      cloud.release();
      this.#clouds.delete(node);
    }
  }
}

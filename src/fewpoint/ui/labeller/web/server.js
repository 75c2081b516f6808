// Talking to the labeller's server, which holds the state. The page only shows it.

/** @import { State } from "./types" */

const TOKEN = new URLSearchParams(location.search).get("token") ?? "";
const PATIENCE = 20_000; // milliseconds; the server answers a wait for news much sooner
const RETRY = 1000;

/** The server understood a request, and says why it was not done. */
export class Refusal extends Error {}

/** Fires "state" when that changes, "link" when `trouble` or `unsaved` does, and "refusal" with a message. */
export class Server extends EventTarget {
  /** Why the page is cut off; "" if it is not. */
  trouble = "";
  /** How many actions have not been confirmed. */
  unsaved = 0;
  #queue = Promise.resolve();

  /** @param {State} state */
  constructor(state) {
    super();
    this.state = state;
  }

  static async connect() {
    const server = new Server(await (await post("state", {})).json());
    server.#listen();
    return server;
  }

  /**
   * Call `show` now, and after each change of the state.
   * @param {(state: State) => void} show
   */
  watch(show) {
    this.addEventListener("state", () => show(this.state));
    show(this.state);
  }

  /**
   * Call `show` now, and whenever the part of the state that `pick` gives has changed.
   * @template T
   * @param {(state: State) => T} pick
   * @param {(part: T) => void} show
   */
  watchPart(pick, show) {
    let last = "";
    this.watch((state) => {
      const now = JSON.stringify(pick(state));
      if (now === last) return;
      last = now;
      show(pick(state));
    });
  }

  /**
   * Ask for one of the server's actions. They are done in the order that they are asked for.
   * @param {string} action
   * @param {object} [details]
   */
  act(action, details = {}) {
    this.#count(1);
    this.#queue = this.#queue.then(async () => {
      try {
        this.accept(await (await post("do", { action, ...details })).json());
      } catch (error) {
        const detail = error instanceof Refusal ? error.message : "Not saved: the page is cut off.";
        this.dispatchEvent(new CustomEvent("refusal", { detail }));
      }
      this.#count(-1);
    });
    return this.#queue;
  }

  /** @param {State} state */
  accept(state) {
    if (state.version <= this.state.version) return;
    this.state = state;
    this.dispatchEvent(new Event("state"));
  }

  async #listen() {
    for (;;) {
      let trouble = "";
      try {
        const news = await post("state", { after: this.trouble ? -1 : this.state.version }, PATIENCE);
        this.accept(await news.json());
      } catch (error) {
        trouble =
          error instanceof Refusal
            ? `Cut off. ${error.message}`
            : "Cut off from the labeller, so nothing can be saved. Your labels so far are safe. Trying again…";
      }
      if (trouble !== this.trouble) {
        this.trouble = trouble;
        this.#count(0);
      }
      if (trouble) await new Promise((resume) => setTimeout(resume, RETRY));
    }
  }

  /** @param {number} change */
  #count(change) {
    this.unsaved += change;
    this.dispatchEvent(new Event("link"));
  }
}

/**
 * @param {string} route The name of one of the functions in `routes.py`.
 * @param {object} details Its arguments.
 * @param {number} [patience] Milliseconds.
 */
export async function post(route, details, patience) {
  const response = await fetch(`${route}?token=${encodeURIComponent(TOKEN)}`, {
    method: "POST",
    body: JSON.stringify(details),
    signal: patience ? AbortSignal.timeout(patience) : null,
  });
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

/**
 * @param {string} route
 * @param {object} [details]
 */
export async function bytes(route, details = {}) {
  return (await post(route, details)).arrayBuffer();
}

/**
 * A function that runs `task`, never twice at once: calls made meanwhile lead to one more run.
 * A run that is cut off is dropped, since the page says so and asks again once it is not.
 * @param {() => Promise<void>} task
 * @param {(running: boolean) => void} [report]
 */
export function oneAtATime(task, report) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    report?.(true);
    while (again) {
      again = false;
      await task().catch(console.warn);
    }
    running = false;
    report?.(false);
  };
}

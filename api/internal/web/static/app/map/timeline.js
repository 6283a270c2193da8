// The slider that plays the map back through time, for auditors.

import { fill, html, setText } from "../dom.js";
import { moment, whole } from "../format.js";
import { icon, iconButton } from "../icons.js";
import { session } from "../session.js";
import { button } from "../states.js";
import { pause, throttled } from "../timing.js";

/** A whole history plays in this many frames, whatever its length. */
const FRAMES = 100;
const FRAME_MS = 200;
/** For how long a slow read may hold up the visitor's next move. */
const PATIENCE_MS = 1_000;

/** The slider stands at the moment that was asked for, and the label names the one that the map shows. */
export class Timeline {
  /** @type {number | undefined} Undefined is the present. */
  #asked;
  /** @type {number | undefined} */
  #shown;
  #isLoaded = false;
  /** @type {object | undefined} Identifies the playback that is running. */
  #playback;
  #log;
  #travel;
  #signal;
  /** @type {HTMLInputElement} */
  #slider = html("input", { type: "range", min: 1, max: 1, "aria-label": "Moment in history", input: () => this.#jump(this.#slider.valueAsNumber) });
  #playButton = iconButton("play", "Play the history", () => (this.#playback ? this.stop() : this.#play()));
  #laterButton = iconButton("east", "One event later", () => this.#asked && this.#step(1));
  #liveButton = button("Back to now", () => this.#jump(undefined));
  #position = html("strong");
  #time = html("span", { class: "quiet" });
  element = html(
    "section",
    { class: "timeline", "aria-label": "Time travel" },
    html("p", {}, this.#position, this.#time),
    html("div", { class: "button-group" }, iconButton("west", "One event earlier", () => this.#step(-1)), this.#playButton, this.#laterButton),
    this.#slider,
    this.#liveButton,
  );

  /**
   * @param {import("./log.js").LogWatch} log
   * @param {(at: number | undefined) => Promise<void>} travel Resolves once a past moment is shown, or cannot be.
   * @param {AbortSignal} signal
   */
  constructor(log, travel, signal) {
    this.#log = log;
    this.#travel = travel;
    this.#signal = signal;
  }

  /** Follows a move that was made elsewhere. @param {number | undefined} at */
  follow(at) {
    if (at !== this.#asked) this.#playback = undefined;
    this.#asked = at;
    this.#draw();
  }

  /** Names the moment that the map shows, if it shows any. @param {boolean} isLoaded @param {number | undefined} at */
  show(isLoaded, at) {
    const moved = at !== this.#shown;
    this.#isLoaded = isLoaded;
    this.#shown = at;
    this.#draw();
    if (!moved) return;
    setText(this.#time, "");
    this.#lookUpTime();
  }

  stop() {
    this.#playback = undefined;
    this.#draw();
  }

  get isPlaying() {
    return Boolean(this.#playback);
  }

  get #latest() {
    return Math.max(this.#log.latest, this.#shown ?? 1);
  }

  /** @param {1 | -1} events */
  async #step(events) {
    // A quiet map does not tell how far the world has come meanwhile.
    if (!this.#asked || this.#asked + events > this.#latest) await Promise.race([this.#log.look(), pause(PATIENCE_MS)]);
    this.#jump((this.#asked ?? this.#latest) + events);
  }

  /** @param {number | undefined} at */
  #jump(at) {
    this.#playback = undefined;
    this.follow(at === undefined || at > this.#latest ? undefined : Math.max(1, at));
    this.#catchUp();
  }

  /** Dragging asks for one moment at a time, and always ends on the last. */
  #catchUp = throttled(100, () => this.#signal.aborted || Promise.race([this.#travel(this.#asked), pause(PATIENCE_MS)]));

  async #play() {
    const playback = (this.#playback = {});
    const end = this.#latest;
    const stride = Math.ceil(end / FRAMES);
    for (let at = this.#asked ?? 1; this.#playback === playback && !this.#signal.aborted; at += stride) {
      if (at > end) return this.#jump(undefined);
      this.#asked = at;
      await Promise.all([this.#travel(at), pause(FRAME_MS)]);
    }
  }

  #lookUpTime = throttled(100, async () => {
    const at = this.#shown;
    if (!at) return;
    // The label is true without a time, so a failure needs no words.
    const page = await session.world.events({ after: at - 1, limit: 1, signal: this.#signal }).catch(() => undefined);
    if (page?.events[0] && at === this.#shown) setText(this.#time, moment(page.events[0].time));
  });

  #draw() {
    /** @param {number | undefined} at */
    const nameOf = (at) => (at ? `Event ${whole(at)} of ${whole(this.#latest)}` : "Now");
    this.#slider.max = String(this.#latest);
    this.#slider.valueAsNumber = this.#asked ?? this.#latest;
    this.#slider.ariaValueText = nameOf(this.#asked);
    setText(this.#position, this.#isLoaded ? nameOf(this.#shown) : "Not loaded");
    this.#liveButton.ariaDisabled = this.#laterButton.ariaDisabled = String(!this.#asked);
    const label = this.#playback ? "Pause" : "Play the history";
    if (this.#playButton.title === label) return;
    this.#playButton.title = this.#playButton.ariaLabel = label;
    fill(this.#playButton, icon(this.#playback ? "pause" : "play"));
  }
}

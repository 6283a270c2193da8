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

export class Timeline {
  /** @type {number | undefined} Undefined is the present. */
  #at;
  #latest = 1;
  /** @type {object | undefined} Identifies the playback that is running. */
  #playback;
  #travel;
  #signal;
  /** @type {HTMLInputElement} */
  #slider = html("input", { type: "range", min: 1, max: 1, "aria-label": "Moment in history", input: () => this.#jump(this.#slider.valueAsNumber) });
  #playButton = iconButton("play", "Play the history", () => (this.#playback ? this.#stop() : this.#play()));
  #liveButton = button("Back to now", () => this.#jump(undefined));
  #position = html("strong");
  #time = html("span", { class: "quiet" });
  element = html(
    "section",
    { class: "timeline", "aria-label": "Time travel" },
    html(
      "div",
      { class: "button-group" },
      iconButton("west", "One event earlier", () => this.#jump((this.#at ?? this.#latest) - 1)),
      this.#playButton,
      iconButton("east", "One event later", () => this.#at && this.#jump(this.#at + 1)),
    ),
    html("div", { class: "track" }, html("p", {}, this.#position, this.#time), this.#slider),
    this.#liveButton,
  );

  /** @param {(at: number | undefined) => Promise<void>} travel Resolves once the map shows that moment. @param {AbortSignal} signal */
  constructor(travel, signal) {
    this.#travel = travel;
    this.#signal = signal;
  }

  /** Follows a move that was made elsewhere. @param {number | undefined} at */
  show(at) {
    if (at !== this.#at) this.#stop();
    this.#set(at);
  }

  /** Notes that history is at least this long. @param {number} seq */
  extendTo(seq) {
    this.#latest = Math.max(this.#latest, seq);
    this.#draw();
  }

  /** @param {number | undefined} at */
  #jump(at) {
    this.#stop();
    this.#set(at === undefined || at > this.#latest ? undefined : Math.max(1, at));
    this.#catchUp();
  }

  /** Dragging asks for one moment at a time, and always ends on the last. */
  #catchUp = throttled(100, () => this.#signal.aborted || this.#travel(this.#at));

  async #play() {
    const playback = (this.#playback = {});
    this.#draw();
    const stride = Math.ceil(this.#latest / FRAMES);
    const end = this.#latest;
    for (let at = this.#at ?? 1; this.#playback === playback && !this.#signal.aborted; at += stride) {
      if (at > end) return this.#jump(undefined);
      this.#set(at);
      await Promise.all([this.#travel(at), pause(FRAME_MS)]);
    }
  }

  #stop() {
    this.#playback = undefined;
    this.#draw();
  }

  /** @param {number | undefined} at */
  #set(at) {
    this.#at = at;
    this.#draw();
    this.#lookUp();
  }

  /** Finds the moment's time, and the end of history, which neither a past map nor a quiet one tells. */
  #lookUp = throttled(250, async () => {
    const signal = this.#signal;
    try {
      this.extendTo((await session.world.map("Map", { signal })).seq);
      const page = this.#at && (await session.world.request("GET", "/v1/events", { query: { after: this.#at - 1, limit: 1 }, signal }));
      setText(this.#time, page?.events[0] ? moment(page.events[0].time) : "");
    } catch {
      setText(this.#time, ""); // If history cannot be read, the map says so.
    }
  });

  #draw() {
    const position = this.#at ? `Event ${whole(this.#at)} of ${whole(this.#latest)}` : "Now";
    this.#slider.max = String(this.#latest);
    this.#slider.valueAsNumber = this.#at ?? this.#latest;
    this.#slider.ariaValueText = position;
    setText(this.#position, position);
    this.#liveButton.ariaDisabled = String(!this.#at);
    const label = this.#playback ? "Pause" : "Play the history";
    if (this.#playButton.title === label) return;
    this.#playButton.title = this.#playButton.ariaLabel = label;
    fill(this.#playButton, icon(this.#playback ? "pause" : "play"));
  }
}

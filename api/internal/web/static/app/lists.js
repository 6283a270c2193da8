// A card that shows a long list one page at a time, and keeps that page current.

import { stringifyJSON } from "../client.js";
import { html, setText } from "./dom.js";
import { button } from "./states.js";
/** @import { Child } from "./dom.js" */

/**
 * @template Item
 * @typedef {{items: Item[], next?: string | number, note?: string}} ListPage `note` replaces the text for an empty list.
 */

/**
 * @template Item
 * @param {import("./polling.js").Poller} poller
 * @param {object} list
 * @param {string} list.id
 * @param {string} list.title
 * @param {string} list.empty
 * @param {(after: string | undefined) => Promise<ListPage<Item>>} list.read
 * @param {(item: Item) => Child[]} list.row
 * @param {Child} [list.tool] Stands beside the title.
 * @param {Child} [list.hint] Stands below the rows, if there are any.
 */
export function listCard(poller, { id, title, empty, read, row, tool, hint }) {
  const rows = html("ul", { class: "rows" });
  const note = html("p", { class: "quiet" }, "Loading…");
  const problem = html("p", { class: "problem" });
  const footnote = html("p", { class: "quiet", hidden: true }, hint);
  const [back, onward] = [button("Previous", () => turnTo(trail.slice(0, -1))), button("Next", () => next && turnTo([...trail, next]))];
  const pager = html("div", { class: "actions pager", hidden: true }, back, onward);
  /** @type {string[]} The cursors that led to this page. Turning the page makes a new array. */
  let trail = [];
  let next = "";
  /** @type {Map<string, HTMLElement>} By their content, so that a row that stays keeps the focus and what has been unfolded. */
  let drawn = new Map();

  const refresh = poller.add(async () => {
    const asked = trail;
    const page = await read(asked.at(-1));
    if (asked !== trail) return;
    if (page.items.length === 0 && !page.next && trail.length > 0) turnTo(trail.slice(0, -1));
    else draw(page);
  }, problem);

  /** @param {string[]} cursors */
  function turnTo(cursors) {
    [trail, next] = [cursors, ""];
    rows.ariaBusy = "true";
    refresh();
  }

  /** @param {ListPage<Item>} page */
  function draw(page) {
    drawn = new Map(page.items.map((item) => {
      const content = stringifyJSON(item);
      return [content, drawn.get(content) ?? html("li", {}, ...row(item))];
    }));
    arrange(rows, [...drawn.values()]);
    rows.ariaBusy = null;
    next = String(page.next ?? "");
    setText(note, drawn.size > 0 ? "" : next ? "None so far, but there is more to look through." : (page.note ?? empty));
    footnote.hidden = drawn.size === 0;
    back.ariaDisabled = String(trail.length === 0);
    onward.ariaDisabled = String(!next);
    pager.hidden = trail.length === 0 && !next;
  }

  return {
    element: html("section", { class: "card list", id }, html("header", {}, html("h2", {}, title), tool), problem, rows, note, footnote, pager),
    /** Starts from the first page, once the list has become another. */
    restart() {
      rows.replaceChildren();
      setText(note, "Loading…");
      turnTo([]);
    },
  };
}

/** Moves no child that is in its place. @param {Element} parent @param {Element[]} children */
function arrange(parent, children) {
  for (const child of [...parent.children]) if (!children.includes(child)) child.remove();
  children.forEach((child, i) => parent.children[i] === child || parent.insertBefore(child, parent.children[i] ?? null));
}

/** A row's main text, with lesser facts below it. @param {Child[]} main @param {...(Child | Child[])} lesser */
export function rowText(main, ...lesser) {
  const parts = lesser.filter(Boolean).flatMap((part, i) => [i > 0 && " · ", part].flat());
  return html("div", {}, html("strong", {}, ...main), html("p", { class: "quiet" }, ...parts));
}

/** JSON that is folded away, and laid out only when it is opened. @param {string} label @param {unknown} value */
export function foldedJSON(label, value) {
  const text = html("pre", { tabindex: 0 });
  const caveat = hasFraction(value) && html("p", { class: "quiet" }, "A fraction of more than 15 digits is shown rounded.");
  return html("details", { toggle: () => setText(text, stringifyJSON(value, 2)) }, html("summary", {}, label), text, caveat);
}

/** The client reads such a number as a float. @param {unknown} value @returns {boolean} */
function hasFraction(value) {
  if (typeof value === "number") return !Number.isSafeInteger(value);
  return typeof value === "object" && value !== null && Object.values(value).some(hasFraction);
}

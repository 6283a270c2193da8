// Light or dark: the system's choice, until the visitor makes one.

import { iconButton } from "./icons.js";

const THEME_KEY = "cadastre:theme";

export function themeButton() {
  const { dataset } = document.documentElement;
  dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
  return iconButton("theme", "Switch between light and dark", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (dataset.theme || system) === "dark" ? "light" : "dark";
    dataset.theme = next === system ? "" : next;
    localStorage.setItem(THEME_KEY, dataset.theme);
  });
}

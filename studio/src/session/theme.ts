import { remember, remembered, Store } from "../store";

type Theme = "light" | "dark";

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function preferred(): Theme {
  const chosen = remembered("localStorage", "theme");
  if (chosen === "light" || chosen === "dark") return chosen;
  return prefersDark.matches ? "dark" : "light";
}

export const theme = new Store<Theme>(preferred());

export function applyTheme(): void {
  const apply = (): void => document.documentElement.style.setProperty("color-scheme", theme.get());
  apply();
  theme.follow(apply);
  prefersDark.addEventListener("change", () => theme.set(preferred()));
}

export function switchTheme(): void {
  theme.set(theme.get() === "dark" ? "light" : "dark");
  remember("localStorage", "theme", theme.get());
}

// What a product that frames the studio tells it, and is told. docs/studio.md describes the messages.

import { connection } from "../api/client";
import { isObject } from "../api/json";
import { Store } from "../store";
import { takeToken } from "./session";
import { theme } from "./theme";

export const isFramed: boolean = window.parent !== window;
/** The one rule that the product wants shown. */
export const soleRule = new Store<string | undefined>(undefined);

const COLOURS = ["accent", "background", "surface", "text"];

function obey({ token, rule, colors, theme: wanted }: Record<string, unknown>): void {
  if (typeof rule === "string") soleRule.set(rule);
  if (wanted === "light" || wanted === "dark") theme.set(wanted);
  for (const name of COLOURS) {
    const colour = isObject(colors) ? colors[name] : undefined;
    if (typeof colour === "string" && CSS.supports("color", colour)) {
      document.documentElement.style.setProperty(`--${name}`, colour);
    }
  }
  if (typeof token === "string") takeToken(token);
}

export function listenToProduct(origins: string[]): void {
  addEventListener("message", ({ source, origin, data }: MessageEvent<unknown>) => {
    const isTheProduct = source === window.parent && origins.includes(origin);
    if (isTheProduct && isObject(data) && data.type === "pointsman:open") obey(data);
  });
  // The message is no secret, and only a listed origin can be the parent.
  const askForToken = (): void => window.parent.postMessage({ type: "pointsman:token-needed" }, "*");
  connection.follow(() => connection.get() === "refused" && askForToken());
  askForToken();
}

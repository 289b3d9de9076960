// The three ways in which a token reaches the page: in its address, from an identity provider, or from a product
// that frames it.

import { connection, send } from "../api/client";
import { Problem } from "../api/problem";
import { remember, remembered } from "../store";
import { isFramed, listenToProduct } from "./frame";
import { lookLater, obstacle, type Settings, settings, takeToken } from "./session";
import { finishSignIn } from "./signIn";
import { applyTheme } from "./theme";

const TRY_AGAIN_AFTER = 2_000;

/** The token is taken out of the address at once, so that it is in no bookmark and no link that she copies. */
function tokenInAddress(back: string): string | undefined {
  const given = new URLSearchParams(location.hash.slice(1)).get("token") ?? undefined;
  if (given !== undefined) history.replaceState(null, "", location.pathname + back);
  return given;
}

function keep(given: string | undefined): void {
  if (given === undefined) return;
  remember("sessionStorage", "token", given);
  takeToken(given);
}

async function readSettings(): Promise<Settings> {
  for (;;) {
    try {
      return (await (await send("settings.json", {})).json()) as Settings;
    } catch {
      await new Promise((later) => setTimeout(later, TRY_AGAIN_AFTER));
    }
  }
}

export async function begin(): Promise<void> {
  applyTheme();
  connection.follow(lookLater);
  const given = tokenInAddress("");
  // A fresh address in a tab that is open leaves her where she was.
  addEventListener("hashchange", (event) => keep(tokenInAddress(new URL(event.oldURL).hash)), { capture: true });
  const reading = readSettings();
  if (!isFramed) {
    const signedIn = await finishSignIn().catch((thrown) => void obstacle.set(Problem.of(thrown)));
    keep(given ?? signedIn ?? remembered("sessionStorage", "token"));
  }
  const known = await reading;
  if (isFramed) listenToProduct(known.frameOrigins);
  settings.set(known);
}

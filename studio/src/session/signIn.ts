// OpenID Connect's code flow with PKCE. The host talks to the provider, so the page asks no other origin.

import { send } from "../api/client";
import { Problem } from "../api/problem";
import { remember, remembered } from "../store";

interface Departure {
  state: string;
  verifier: string;
  route: string;
}

const ownAddress = (): string => location.origin + location.pathname;

function inBase64Url(bytes: Uint8Array): string {
  return btoa(String.fromCharCode(...bytes))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
}

async function post<T>(address: string, members: Record<string, string>): Promise<T> {
  const body = JSON.stringify({ ...members, redirect_uri: ownAddress() });
  return (await (await send(address, { method: "POST", body })).json()) as T;
}

export async function signIn(): Promise<void> {
  if (!isSecureContext) throw new Problem({ kind: "input", message: "Signing in needs an address with `https`." });
  const secret = (): string => inBase64Url(crypto.getRandomValues(new Uint8Array(32)));
  const departure: Departure = { state: secret(), verifier: secret(), route: location.hash };
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(departure.verifier));
  const challenge = { state: departure.state, code_challenge: inBase64Url(new Uint8Array(digest)) };
  const { url } = await post<{ url: string }>("sign-in", challenge);
  remember("sessionStorage", "departure", JSON.stringify(departure));
  location.assign(url);
}

/** Gives the token, if the provider has just sent her back. */
export async function finishSignIn(): Promise<string | undefined> {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("state")) return undefined;
  const departure = JSON.parse(remembered("sessionStorage", "departure") ?? "null") as Departure | null;
  remember("sessionStorage", "departure", undefined);
  history.replaceState(null, "", location.pathname + (departure?.route ?? ""));
  const code = answer.get("code");
  if (departure?.state !== answer.get("state") || code === null) {
    throw new Problem({ kind: "input", message: "Signing in was broken off. Please sign in again." });
  }
  return (await post<{ token: string }>("token", { code, code_verifier: departure.verifier })).token;
}

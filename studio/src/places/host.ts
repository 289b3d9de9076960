import { call } from "../api/client";
import { formOf, stemOf } from "../api/files";
import type { Me, Schemas } from "../api/types";
import type { Item, Place } from "./place";
import { filesOf, flowIdOf, idOf, listedOf, nameOf, trailOf, waitingIn } from "./registry";

async function itemOf(listed: Schemas["Listed"], signal: AbortSignal): Promise<Item> {
  const [id, last] = [idOf(listed), listed.versions.at(-1)];
  // Only the trail tells a version that waits from one that was rolled back, and most names have neither.
  const waiting = last?.version === listed.live ? [] : waitingIn({ listed, trail: await trailOf(id, signal) });
  return { id, kind: listed.kind, changedAt: last?.pushed_at, changedBy: last?.pushed_by, listed, waiting };
}

export function hostPlace(me: Me): Place {
  const prefix = me.tenant ? `${me.tenant}.` : "";
  return {
    me,
    isFolder: false,
    owner: JSON.stringify([me.tenant, me.who]),
    may: (role) => me.roles.includes(role),
    titleOf: (id) => nameOf(id.startsWith(prefix) ? id.slice(prefix.length) : id),
    idFor: (file) => (formOf(file) === "flow" ? flowIdOf(prefix + stemOf(stemOf(file))) : prefix + stemOf(file)),
    async list(signal) {
      const { names } = await call("get", "/v1/registry", { signal });
      return { items: await Promise.all(names.map((listed) => itemOf(listed, signal))), isComplete: true };
    },
    async current(id) {
      const listed = await listedOf(id);
      const own = listed?.versions.find(({ version }) => version === listed.live) ?? listed?.versions.at(-1);
      return (
        own && {
          bundle: await filesOf(id, own.version),
          version: own.version,
          by: own.pushed_by,
          isLive: own.version === listed?.live,
        }
      );
    },
  };
}

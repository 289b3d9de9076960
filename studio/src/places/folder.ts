import { call } from "../api/client";
import { bundleOf } from "../api/files";
import { unlessMissing } from "../api/problem";
import type { Me } from "../api/types";
import type { Place } from "./place";

export function folderPlace(me: Me): Place {
  return {
    me,
    isFolder: true,
    owner: JSON.stringify([me.folder]),
    may: (role) => me.roles.includes(role),
    titleOf: (id) => id,
    idFor: (file) => file,
    async list(signal) {
      const { entries, complete } = await call("get", "/v1/folder", { signal });
      const items = entries.map(({ path, kind, changed_at }) => ({
        id: path,
        kind,
        changedAt: changed_at,
        waiting: [],
      }));
      return { items, isComplete: complete };
    },
    async current(path) {
      const upload = await call("get", "/v1/folder/files", { query: { path } }).catch(unlessMissing);
      return upload && { bundle: bundleOf(upload) };
    },
  };
}

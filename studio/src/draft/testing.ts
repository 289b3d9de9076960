// A rule's tests, which run again after every change.

import { call } from "../api/client";
import { asDraft, isTestFile } from "../api/files";
import type { Bundle, Schemas } from "../api/types";
import type { Workspace } from "./workspace";

export async function runTests(bundle: Bundle, signal: AbortSignal): Promise<Schemas["Tested"]> {
  const { paths: _, options, ...own } = asDraft(bundle);
  if (!Object.keys(own.files).some(isTestFile)) return { ok: false, passed: 0, failed: 0, files: [] };
  return call("post", "/v1/author/test", { body: { ...own, v0_compatible: options.v0_compatible }, signal });
}

export async function changeCases(
  workspace: Workspace,
  change: Pick<Schemas["EditCases"], "add" | "keep" | "accept" | "remove">,
): Promise<void> {
  const { file, files } = await call("post", "/v1/author/cases", {
    body: { ...asDraft(await workspace.settle()), ...change },
  });
  workspace.setFile(file, files[file]);
}

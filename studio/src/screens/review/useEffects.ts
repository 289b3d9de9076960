// What a change would have done to past cases, which come from a host's history or from a file.

import { useState } from "react";
import { call, effectOnHistory } from "../../api/client";
import { asDraft, readChosen, within } from "../../api/files";
import { unlessMissing } from "../../api/problem";
import type { Files, Schemas } from "../../api/types";
import type { Workspace } from "../../draft/workspace";
import { nameOf } from "../../places/registry";
import { type Load, useLoad } from "../../ui/useLoad";
import { type Subject, sideBySide } from "./subject";

export interface PastCases {
  /** It completes "In …". */
  label: string;
  since?: string;
  file?: { name: string; read(): Promise<Files> };
}

export interface Effects extends Load<Schemas["Effects"] | undefined> {
  choices: PastCases[];
  chosen?: PastCases;
  progress?: Schemas["Progress"];
  choose(label: string): void;
  bring(file: File): void;
}

export const PERIODS: PastCases[] = [
  { label: "the last 30 days", since: "30d" },
  { label: "the last 7 days", since: "7d" },
  { label: "the last 24 hours", since: "24h" },
  { label: "all cases that are kept" },
];
const FOLDER = "past";

/** The file that she last brought for each rule, so that it is still there after she has changed another cell. */
const lastBrought = new WeakMap<Workspace, PastCases>();

export function useEffects(workspace: Workspace, subject: Subject, isReady: boolean): Effects {
  const { place, id } = workspace;
  const [label, choose] = useState(lastBrought.get(workspace)?.label);
  const [progress, setProgress] = useState<Schemas["Progress"]>();
  const inFolder =
    useLoad(place.isFolder ? (signal) => place.list(signal) : undefined, [place]).value?.items.filter(
      (item) => item.kind === "data" && item.id !== id,
    ) ?? [];
  const ofFolder = inFolder.map(({ id: name }) => ({
    label: name,
    file: { name, read: async () => (await place.current(name))?.bundle.files ?? {} },
  }));
  const own = lastBrought.get(workspace);
  const choices: PastCases[] = [
    ...(subject.isOldLive && place.may("view") ? PERIODS : []),
    ...ofFolder.filter((other) => other.label !== own?.label),
    ...(own ? [own] : []),
  ];
  const chosen = choices.find((choice) => choice.label === label) ?? choices[0];
  const { old, now, version } = subject;

  const compare = async (signal: AbortSignal): Promise<Schemas["Effects"] | undefined> => {
    setProgress(undefined);
    if (!old || !chosen) return undefined;
    if (chosen.file) {
      const body = {
        ...sideBySide(old, now, within(FOLDER, await chosen.file.read())),
        scopes: [`${FOLDER}/${chosen.file.name}`],
      };
      return call("post", "/v1/author/effect", { body, signal });
    }
    const body = { ...(version === undefined ? asDraft(now) : { version }), since: chosen.since };
    return effectOnHistory({ name: nameOf(id), body, signal }, setProgress).catch(unlessMissing);
  };
  const load = useLoad(isReady ? compare : undefined, [subject, chosen?.label, own]);
  const bring = (file: File): void => {
    // The request has it in base64, beside both rules.
    const read = async (): Promise<Files> => ({ [file.name]: await readChosen(file, place.me.largest_upload / 2) });
    lastBrought.set(workspace, { label: file.name, file: { name: file.name, read } });
    choose(file.name);
    load.again();
  };
  return { ...load, value: load.isLoading ? undefined : load.value, choices, chosen, progress, choose, bring };
}

/** A message or a place with the names that files have for her, and not those of the request. */
export const withOwnNames = (text: string): string => text.replace(/(^|[`( ])(old|new|past)\//g, "$1");

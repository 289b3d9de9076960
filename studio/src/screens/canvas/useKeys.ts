// The keys and the clipboard on the canvas. A box that she is typing in keeps its own.

import { useEffect } from "react";
import type { Workspace } from "../../draft/workspace";
import type { Drawn } from "../../flow/drawn";
import { NOTHING, type Selection } from "../../graph/gestures";
import type { Commands } from "./commands";

interface Keyed {
  workspace: Workspace;
  commands: Commands;
  drawn: Drawn;
  select(selection: Selection): void;
}

const NUDGES: Record<string, { x: number; y: number }> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

const isWithin = (selector: string): boolean => !!document.activeElement?.closest(selector);
const isTyping = (): boolean => isWithin("input, textarea, dialog");

function actionFor({ key, ctrlKey, metaKey, shiftKey }: KeyboardEvent, own: Keyed): (() => unknown) | undefined {
  const { workspace, commands, drawn, select } = own;
  const [letter, nudge] = [(ctrlKey || metaKey) && key.toLowerCase(), NUDGES[key]];
  if (letter === "z" || letter === "y") return () => workspace.travel(letter === "z" && !shiftKey ? "past" : "future");
  if (isWithin(".side")) return undefined;
  if (letter === "a") return () => select({ boxes: new Set(drawn.picture.boxes.map(({ id }) => id)) });
  if (key === "Delete" || key === "Backspace") return commands.remove;
  if (key === "Escape") return () => select(NOTHING);
  return nudge && isWithin(".graph") ? () => commands.nudge(nudge) : undefined;
}

export function useKeys(own: Keyed | undefined): void {
  useEffect(() => {
    if (!own) return;
    const { commands } = own;
    const listening = new AbortController();
    const on = <Name extends keyof DocumentEventMap>(
      name: Name,
      handle: (event: DocumentEventMap[Name]) => unknown,
    ): void =>
      document.addEventListener(name, (event) => !isTyping() && handle(event) && event.preventDefault(), {
        signal: listening.signal,
      });
    const copy = ({ clipboardData }: ClipboardEvent): boolean => {
      const text = getSelection()?.isCollapsed === false ? undefined : commands.copied();
      if (text) clipboardData?.setData("text/plain", text);
      return text !== undefined;
    };
    on("keydown", (event) => {
      const action = actionFor(event, own);
      action?.();
      return action;
    });
    on("copy", copy);
    on("cut", (event) => {
      const isCopied = copy(event);
      if (isCopied) commands.remove();
      return isCopied;
    });
    on("paste", ({ clipboardData }) => commands.paste(clipboardData?.getData("text/plain") ?? ""));
    return () => listening.abort();
  });
}

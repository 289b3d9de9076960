import type { ReactNode } from "react";
import { inHerWords } from "./wording";

/** A message of the server's, with what it quotes set apart. */
export function Words({ children }: { children: string }): ReactNode {
  const parts = inHerWords(children).split(/`([^`]*)`/);
  // biome-ignore lint/suspicious/noArrayIndexKey: The parts of one sentence never change places.
  return parts.map((part, place) => (place % 2 ? <code key={place}>{part}</code> : part));
}

import type { Finding } from "./types";

/** Whether a rule with these findings cannot be loaded, and so can be neither tried nor tested. */
export const hasError = (findings: readonly Finding[] | undefined): boolean =>
  findings?.some(({ level }) => level === "error") ?? false;

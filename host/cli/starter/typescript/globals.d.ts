// What a rule has besides the language's own globals.
declare const console: Record<"log" | "info" | "warn" | "error" | "debug", (...values: unknown[]) => void>;

/** Scope and data again, with each number of over 15 digits as text. */
declare function _exact(): { input: unknown; data: unknown };

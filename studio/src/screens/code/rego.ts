// Enough of Rego to colour it. What it means, and what is wrong with it, is for the server to say.

import { StreamLanguage } from "@codemirror/language";

const KEYWORD = /^(package|import|as|default|else|not|some|every|in|if|contains|with)\b/;

export const rego = StreamLanguage.define<{ isInRawText: boolean }>({
  name: "rego",
  languageData: { commentTokens: { line: "#" } },
  startState: () => ({ isInRawText: false }),
  token(stream, state) {
    if (state.isInRawText || stream.eat("`")) {
      stream.match(/^[^`]*/);
      state.isInRawText = !stream.eat("`");
      return "string";
    }
    if (stream.match(/^#.*/)) return "comment";
    if (stream.match(/^"([^"\\]|\\.)*"?/)) return "string";
    if (stream.match(/^\d+(\.\d+)?([eE][-+]?\d+)?/)) return "number";
    if (stream.match(KEYWORD)) return "keyword";
    if (stream.match(/^(true|false|null)\b/)) return "atom";
    if (!stream.match(/^\.?\w+/)) stream.next();
    return null;
  },
});

// The facts that a case of a flow has: those that its own steps test, and those that its rules do.

import { call } from "../api/client";
import { asDraft, mainOf } from "../api/files";
import type { Bundle, Fact } from "../api/types";
import type { Place } from "../places/place";
import { type Load, useLoad } from "../ui/useLoad";
import { bareName } from "../ui/wording";
import { type Canvas, dataOf, textOf } from "./document";
import { ruleOf } from "./kinds";
import { pathFrom, ruleIdOf } from "./named";

const PAUSE_BEFORE_ASKING = 300;

export interface Facts {
  /** What a form has to ask for. */
  all: Fact[];
  /** Those that a rule names, and that are therefore no slip of hers on the canvas. */
  ofRules: Fact[];
}

const bare = ({ path }: Fact): string => JSON.stringify(path.map(bareName));

async function fieldsOf(bundle: Bundle | undefined, signal: AbortSignal): Promise<Fact[]> {
  return bundle ? (await call("post", "/v1/author/fields", { body: asDraft(bundle), signal })).fields : [];
}

/** Each rule that a step names, with the keys that lead to what the step looks at. */
function rulesIn({ nodes }: Canvas): [string, string[]][] {
  const named = nodes.flatMap((node): [string, string[]][] => {
    const [rule, scope] = [ruleOf(node), textOf(dataOf(node).scope)];
    return rule && !/[[*]|\.\./.test(scope) ? [[rule, scope.split(".").slice(1)]] : [];
  });
  return [...new Map(named.map((own) => [JSON.stringify(own), own])).values()];
}

export function useFacts(place: Place, bundle: Bundle, canvas: Canvas | undefined): Load<Facts> {
  const rules = canvas && rulesIn(canvas);
  const ofRule = async ([name, lead]: [string, string[]], signal: AbortSignal): Promise<Fact[]> => {
    const id = ruleIdOf(place, bundle, name);
    const alone = { files: bundle.files, paths: [pathFrom(mainOf(bundle), name)], options: {} };
    const found = await fieldsOf((id && (await place.current(id))?.bundle) || alone, signal);
    return found.map((fact) => ({ ...fact, path: [...lead, ...fact.path] }));
  };
  // A rule that cannot be read is for the checks to report.
  const ofRules = useLoad(
    rules && (async (signal) => (await Promise.all(rules.map((own) => ofRule(own, signal).catch(() => [])))).flat()),
    [place, JSON.stringify(rules)],
  );
  const own = useLoad((signal) => fieldsOf(bundle, signal), [bundle], PAUSE_BEFORE_ASKING);
  const isLoading = ofRules.isLoading || own.isLoading;
  if (!ofRules.value || !own.value) return { ...own, value: undefined, isLoading };
  // A table finds a field however it is spelt, and a step of the palette does not, so the step's spelling is taken.
  const merged = new Map(ofRules.value.map((fact) => [bare(fact), fact]));
  for (const fact of own.value) {
    const known = merged.get(bare(fact));
    merged.set(bare(fact), known && known.kind !== "unknown" ? { ...known, path: fact.path } : fact);
  }
  const results = new Set(canvas?.nodes.map((node) => textOf(dataOf(node).key)));
  const all = [...merged.values()].filter(({ path }) => path.length === 1 || !results.has(path[0] ?? ""));
  return { ...own, isLoading, value: { all, ofRules: ofRules.value } };
}

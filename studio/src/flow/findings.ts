// What the checks find in a flow, in her words and on its steps.

import type { Finding } from "../api/types";
import { type Box, type Picture, titleIn } from "../graph/picture";
import { isMistake } from "../ui/Findings";
import { counted } from "../ui/wording";
import { membersOf, textOf, typeOf } from "./document";
import type { Drawn } from "./drawn";
import { keyOf, routeOf, TIMES_OUT } from "./ports";

/** A finding in her words, with the route that it says has no arrow. */
type Found = Finding & { route?: string };

const quotedIn = ({ message }: Finding): string[] => [...message.matchAll(/`([^`]*)`/g)].map(([, own]) => own ?? "");

function lackingRoute(finding: Finding): string | undefined {
  if (finding.code === "deadline-without-edge") return TIMES_OUT;
  return finding.code === "tag-without-edge" ? quotedIn(finding)[0] : undefined;
}

/** The server names steps by their ids and speaks of the file, and she knows only the drawing. */
function inHerTerms(finding: Finding, drawn: Drawn): Found {
  const type = typeOf(drawn.steps.get(finding.place.node ?? "")?.node ?? {});
  const titleOf = (id: string): string => titleIn(drawn.picture, id) ?? id;
  const [route, [first = "", second = "", ...others]] = [lackingRoute(finding), quotedIn(finding)];
  const titles = new Map(Object.entries(membersOf(drawn.survey.entries.get(type)?.schema.properties)));
  const messages: Record<string, string> = {
    "edge-never-fires": `The arrow to \`${titleOf(first)}\` is never taken, as this step never gives \`${second}\`. Delete that arrow, or draw it from another route.`,
    "unknown-handle": `An arrow leaves by \`${second}\`, which this step does not have. Delete that arrow, or draw it from another route.`,
    "unknown-node-type": `This server does not know steps of the kind \`${first}\`. The step is kept as it is, but no case can go through it.`,
    "runs-twice": `Branches that part at \`${titleOf(first)}\` meet here, from ${[second, ...others.slice(0, -1)].map((id) => `\`${titleOf(id)}\``).join(" and ")}, so this step runs twice. Put “Wait for all” before it.`,
    "may-fire-every-branch":
      "If its answer names no route, all of its arrows are taken. List its answers, so that it must name one.",
    "join-cannot-complete": `It waits for \`${titleOf(first)}\`, among others, but no case can come by all the arrows that lead here. Use an End or a plain step in its place.`,
    "call-never-returns":
      "No case comes back to take this step's arrows. Under “Come back after”, choose a step that a case gets to from where it begins.",
    "unreachable-node": "No arrow leads here from the start, so no case gets to this step.",
  };
  const ofField = finding.message.replace(
    /the field `([^`]*)`/g,
    (_, name: string) => `\`${name === "field" ? "Fact" : textOf(membersOf(titles.get(name)).title) || name}\``,
  );
  const message =
    route === undefined
      ? (messages[finding.code] ?? (finding.code === "bad-field" ? ofField : finding.message))
      : `The route \`${routeOf([route], type)}\` leads nowhere. Draw an arrow from it, if only to an End.`;
  return { ...finding, message, route };
}

/** The checks let a step that has no arrow at all pass, since it may only write down its answer. She is told all the same. */
function deadEnds({ steps, picture }: Drawn, found: readonly Finding[]): Finding[] {
  const known = new Set(found.filter(({ level }) => level !== "info").map(({ place }) => place.node));
  const ends = picture.boxes.filter(
    ({ id, outlets }) => steps.get(id)?.portOf.size === 0 && outlets.some(({ title }) => title) && !known.has(id),
  );
  const message =
    "No arrow leaves this step, so a case ends here whichever route it gives. Draw an arrow from each route.";
  return ends.map(
    ({ id, title }) => ({ level: "warning", code: "no-arrows", message, place: { node: id, title } }) as Finding,
  );
}

export function findingsOn(drawn: Drawn, found: readonly Finding[]): Found[] {
  return [...found.map((own) => inHerTerms(own, drawn)), ...deadEnds(drawn, found)];
}

/** The findings that are about this flow's own steps, and not about those of a flow that it calls. */
export const onSteps = (findings: readonly Found[], file: string): Map<string | undefined, Found[]> =>
  Map.groupBy(findings, ({ place }) =>
    place.file === undefined || place.file === file ? (place.node ?? undefined) : undefined,
  );

export function withFindings(picture: Picture, found: Map<string | undefined, Found[]>): Picture {
  const marked = (box: Box): Box => {
    const own = found.get(box.id)?.filter(({ level }) => level !== "info") ?? [];
    if (own.length === 0) return box;
    const [mistakes, lacking] = [own.filter(isMistake).length, own.flatMap((one) => one.route ?? [])];
    const isLacking = (key: string): boolean => lacking.some((tag) => key.includes(JSON.stringify(tag)));
    const unshown = lacking
      .filter((tag) => !box.outlets.some(({ key }) => key.includes(JSON.stringify(tag))))
      .map((tag) => ({ key: keyOf([tag]), title: routeOf([tag], "") }));
    return {
      ...box,
      note: mistakes
        ? { look: "error", text: counted(mistakes, "mistake") }
        : { look: "warning", text: counted(own.length, "warning") },
      outlets: [...box.outlets, ...unshown].map((outlet) =>
        isLacking(outlet.key) ? { ...outlet, isWrong: true } : outlet,
      ),
    };
  };
  return { ...picture, boxes: picture.boxes.map(marked) };
}

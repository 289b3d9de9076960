import type { ReactNode } from "react";
import { fileName } from "../api/files";
import type { Finding } from "../api/types";
import { ToneIcon } from "./Notice";
import { Words } from "./Words";
import { counted } from "./wording";

const MOST_SHOWN = 50;

const TITLES: Record<string, string> = {
  "table-gap": "Some cases have no row",
  "row-never-fires": "This row never decides",
  "rows-overlap": "An earlier row comes first",
  "formula-unproved": "A formula is taken on trust",
  "table-unchecked": "Not everything could be checked",
  "tag-without-edge": "A route leads nowhere",
  "deadline-without-edge": "A route leads nowhere",
  "no-arrows": "A case ends here",
  "unreachable-node": "This step is never reached",
  "edge-never-fires": "An arrow is never taken",
  "call-never-returns": "An arrow is never taken",
  "no-table": "No column gives an answer yet",
};

/** Whether it keeps a rule or a flow from going live. A route with no arrow would end a case in silence. */
export const isMistake = ({ level, code }: Finding): boolean =>
  level === "error" || ["row-never-fires", "tag-without-edge", "call-never-returns"].includes(code);
export const levelOf = (finding: Finding): Finding["level"] => (isMistake(finding) ? "error" : finding.level);
/** Its place says which sheet it is on. */
export const messageOf = ({ message }: Finding): string => message.replace(/^on the sheet `[^`]*`, /, "");

function placeOf({ place }: Finding): string {
  const within = place.cell
    ? `cell ${place.cell}`
    : place.row
      ? `row ${place.row}`
      : place.line && `line ${place.line}`;
  return [
    place.line && place.file ? fileName(place.file) : place.sheet && `sheet ${place.sheet}`,
    within || (place.title ?? place.node),
  ]
    .filter(Boolean)
    .join(", ");
}

interface Props {
  findings: Finding[];
  onShow?(finding: Finding): void;
  actionFor?(finding: Finding): ReactNode;
}

function List({ findings, onShow, actionFor }: Props): ReactNode {
  return (
    <ul className="findings">
      {findings.slice(0, MOST_SHOWN).map((finding) => {
        const place = placeOf(finding);
        return (
          <li key={place + finding.message}>
            <ToneIcon tone={levelOf(finding)} />
            <div className="stack tight">
              <strong>
                {TITLES[finding.code] ?? (finding.level === "error" ? "This needs mending" : "Have a look")}
              </strong>
              <p>
                <Words>{messageOf(finding)}</Words>
              </p>
              <div className="row wrap">
                {actionFor?.(finding)}
                {place && onShow && (
                  <button type="button" className="link" onClick={() => onShow(finding)}>
                    Show {place}
                  </button>
                )}
                {place && !onShow && <span className="muted">{place}</span>}
              </div>
            </div>
          </li>
        );
      })}
      {findings.length > MOST_SHOWN && <li className="muted">and {findings.length - MOST_SHOWN} more</li>}
    </ul>
  );
}

/** What needs her comes first, and what is only good to know is folded away. */
export function Findings({ findings, allIsWell, ...rest }: Props & { allIsWell: string }): ReactNode {
  const notes = findings.filter((own) => own.level === "info");
  const urgent = findings
    .filter((own) => own.level !== "info")
    .toSorted((left, right) => Number(isMistake(right)) - Number(isMistake(left)));
  return (
    <div className="stack">
      {urgent.length > 0 ? (
        <List findings={urgent} {...rest} />
      ) : (
        <p className="row top">
          <ToneIcon tone="good" />
          <span className="grow">{allIsWell}</span>
        </p>
      )}
      {notes.length > 0 && (
        <details>
          <summary>{counted(notes.length, "note")}</summary>
          <List findings={notes} {...rest} />
        </details>
      )}
    </div>
  );
}

export const TABLE_IS_SOUND = "Every case has a row, and every row decides some case.";
export const FLOW_IS_SOUND = "Every route leads somewhere, and no mistakes were found.";
export const CODE_IS_SOUND = "No mistakes were found.";

import { Code2, FileText, Package, Table2, Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { formOf } from "../../api/files";
import type { Kept } from "../../draft/keeping";
import { isSent } from "../../draft/rebase";
import type { Item, Place } from "../../places/place";
import { linkTo } from "../../shell/route";
import { Badge } from "../../ui/Notice";
import { formatTime, personName } from "../../ui/wording";

const KINDS = {
  table: { Icon: Table2, label: "Table" },
  code: { Icon: Code2, label: "Code" },
  package: { Icon: Package, label: "Packaged rule" },
  rule: { Icon: Table2, label: "Rule" },
  flow: { Icon: Workflow, label: "Flow" },
  data: { Icon: FileText, label: "Past cases or data" },
};
const ORDER = ["rule", "flow", "data"];

function Row({ place, item, kept }: { place: Place; item: Item; kept?: Kept }): ReactNode {
  const { id, kind, listed, waiting, changedAt, changedBy } = item;
  const { Icon, label } = KINDS[kind === "rule" && place.isFolder ? formOf(id) : kind];
  const canOpen = kind !== "data" || formOf(id) === "table";
  return (
    <tr>
      <th scope="row">
        <span className="row">
          <Icon className="muted" aria-hidden />
          {canOpen ? <a href={linkTo({ id })}>{place.titleOf(id)}</a> : place.titleOf(id)}
        </span>
      </th>
      <td>{label}</td>
      <td>
        <span className="row wrap">
          {listed && (listed.live ? <Badge tone="good">Version {listed.live} is live</Badge> : <Badge>Not live</Badge>)}
          {listed?.problem && <Badge tone="error">Cannot be served</Badge>}
          {listed?.trial && <Badge tone="info">Version {listed.trial.version} is on trial</Badge>}
          {waiting.some((version) => version !== listed?.trial?.version) && (
            <Badge tone="info">Waiting for review</Badge>
          )}
          {kept && !isSent(kept.draft) && (
            <Badge tone="warning">{place.isFolder ? "Not saved yet" : "Your draft"}</Badge>
          )}
        </span>
      </td>
      <td className="muted">
        {changedAt && formatTime(changedAt)}
        {changedBy && ` by ${personName(changedBy)}`}
      </td>
    </tr>
  );
}

export function RuleList({ place, items, drafts }: { place: Place; items: Item[]; drafts: Kept[] }): ReactNode {
  const sorted = items.toSorted((left, right) => ORDER.indexOf(left.kind) - ORDER.indexOf(right.kind));
  return (
    <div className="card flush">
      <table className="listing">
        <thead>
          <tr>
            <th scope="col">Name</th>
            <th scope="col">Kind</th>
            <th scope="col">State</th>
            <th scope="col">Last changed</th>
          </tr>
        </thead>
        <tbody>
          {sorted.map((item) => (
            <Row key={item.id} place={place} item={item} kept={drafts.find(({ id }) => id === item.id)} />
          ))}
        </tbody>
      </table>
    </div>
  );
}

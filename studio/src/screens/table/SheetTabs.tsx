import { EyeOff, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Problem } from "../../api/problem";
import type { Finding } from "../../api/types";
import type { Sheet } from "../../draft/sheets";
import type { Workspace } from "../../draft/workspace";
import { Dialog } from "../../ui/Dialog";
import { levelOf } from "../../ui/Findings";
import { type Choice, MenuButton } from "../../ui/Menu";
import { ToneIcon } from "../../ui/Notice";

interface Props {
  workspace: Workspace;
  sheets: readonly Sheet[];
  shown: Sheet;
  findings: Finding[];
  onShow(name: string): void;
}

export function SheetTabs({ workspace, sheets, shown, findings, onShow }: Props): ReactNode {
  const [isAdding, setIsAdding] = useState(false);
  const [place, sheet] = [sheets.indexOf(shown), shown.name];
  const add = async (form: FormData): Promise<void> => {
    const name = String(form.get("name")).trim();
    if (sheets.some((own) => own.name.toLowerCase() === name.toLowerCase())) {
      throw new Problem({ kind: "input", message: `There is already a sheet called \`${name}\`.` });
    }
    // The last table gives the answer, so a new sheet must not come after it.
    workspace.edit({
      place_sheet: {
        sheet: name,
        place: Math.max(
          0,
          sheets.findLastIndex((own) => own.headings),
        ),
      },
    });
    await workspace.settle().catch((thrown) => {
      if (Problem.of(thrown).mayPass) return;
      workspace.travel("past");
      throw thrown;
    });
    onShow(name);
  };
  const choices = (): Choice[][] => [
    [
      {
        label: "Move sheet left",
        isDisabled: place === 0,
        run: () => workspace.edit({ place_sheet: { sheet, place: place - 1 } }),
      },
      {
        label: "Move sheet right",
        isDisabled: place === sheets.length - 1,
        run: () => workspace.edit({ place_sheet: { sheet, place: place + 1 } }),
      },
      {
        label: "Delete sheet",
        isDisabled: sheets.length === 1,
        run: () => workspace.edit({ remove_sheet: { sheet } }),
      },
    ],
  ];
  return (
    <div className="sheet-tabs">
      <nav aria-label="Sheets">
        {sheets.map((own) => {
          const tones = findings.filter((finding) => finding.place.sheet === own.name).map(levelOf);
          const tone = (["error", "warning"] as const).find((level) => tones.includes(level));
          return (
            <button key={own.name} type="button" aria-current={own === shown} onClick={() => onShow(own.name)}>
              {tone && <ToneIcon tone={tone} />}
              {own.name}
              {own.hidden && <EyeOff role="img" aria-label="hidden" />}
            </button>
          );
        })}
      </nav>
      {workspace.place.may("edit") && (
        <>
          <button type="button" className="quiet" onClick={() => setIsAdding(true)}>
            <Plus aria-hidden />
            Add a sheet
          </button>
          <MenuButton groups={choices}>This sheet</MenuButton>
        </>
      )}
      {isAdding && (
        <Dialog title="Add a sheet" confirm={{ label: "Add", run: add }} onClose={() => setIsAdding(false)}>
          <label className="field">
            Name
            <input name="name" required maxLength={31} />
            <small>
              Sheets are worked through from left to right, and the last table gives the answer. The new one goes before
              that.
            </small>
          </label>
        </Dialog>
      )}
    </div>
  );
}

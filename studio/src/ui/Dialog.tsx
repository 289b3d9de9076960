import { type FormEvent, type ReactNode, useEffect, useId, useRef } from "react";
import { ProblemNotice } from "./Notice";
import { useAction } from "./useLoad";

interface Props {
  title: string;
  children: ReactNode;
  /** What the main button says and does. The dialog closes once that has worked. */
  confirm?: { label: string; isDangerous?: boolean; run(form: FormData): Promise<unknown> | unknown };
  buttons?: ReactNode;
  isWide?: boolean;
  onClose(): void;
}

export function Dialog({ title, children, confirm, buttons, isWide, onClose }: Props): ReactNode {
  const [dialog, heading, action] = [useRef<HTMLDialogElement>(null), useId(), useAction()];
  useEffect(() => dialog.current?.showModal(), [dialog]);
  const submit = (event: FormEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    action.run(async () => {
      await confirm?.run(form);
      dialog.current?.close();
    });
  };
  return (
    <dialog ref={dialog} className={isWide ? "wide" : undefined} aria-labelledby={heading} onClose={onClose}>
      <form className="stack" onSubmit={submit}>
        <h2 id={heading}>{title}</h2>
        {children}
        <ProblemNotice problem={action.problem} />
        <div className="row end">
          <button type="button" onClick={() => dialog.current?.close()}>
            {confirm || buttons ? "Cancel" : "Close"}
          </button>
          {buttons}
          {confirm && (
            <button type="submit" className={confirm.isDangerous ? "danger" : "primary"} aria-busy={action.isBusy}>
              {confirm.label}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}

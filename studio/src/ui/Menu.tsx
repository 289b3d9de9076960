import { ChevronDown } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useLayoutEffect, useRef, useState } from "react";

export interface Choice {
  label: string;
  keys?: string;
  isDisabled?: boolean;
  run(): void;
}

export interface Point {
  x: number;
  y: number;
}

const MARGIN = 8;

/** Groups of choices, with a line between each two. */
export function Menu({ at, groups, onClose }: { at: Point; groups: Choice[][]; onClose(): void }): ReactNode {
  const menu = useRef<HTMLDivElement>(null);
  const opener = useRef(document.activeElement as HTMLElement | null);
  useLayoutEffect(() => {
    const own = menu.current;
    if (!own) return;
    own.style.left = `${Math.min(at.x, innerWidth - own.offsetWidth - MARGIN)}px`;
    own.style.top = `${Math.max(MARGIN, Math.min(at.y, innerHeight - own.offsetHeight - MARGIN))}px`;
    own.querySelector<HTMLElement>("button:enabled")?.focus();
  }, [at]);
  const close = (): void => {
    opener.current?.focus({ preventScroll: true });
    onClose();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const all = [...(menu.current?.querySelectorAll<HTMLElement>("button:enabled") ?? [])];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) all.at((all.indexOf(event.target as HTMLElement) + step) % all.length)?.focus();
    else if (event.key === "Escape" || event.key === "Tab") close();
    else return;
    event.preventDefault();
  };
  return (
    <div
      ref={menu}
      className="menu"
      role="menu"
      tabIndex={-1}
      onKeyDown={onKeyDown}
      onBlur={(event) => event.currentTarget.contains(event.relatedTarget) || onClose()}
    >
      {groups.flatMap((group) =>
        group.map(({ label, keys, isDisabled, run }, place) => (
          <button
            key={label}
            type="button"
            role="menuitem"
            className={place === 0 ? "first" : undefined}
            disabled={isDisabled}
            onClick={() => {
              close();
              run();
            }}
          >
            {label}
            {keys && <kbd>{keys}</kbd>}
          </button>
        )),
      )}
    </div>
  );
}

export function MenuButton({ children, groups }: { children: ReactNode; groups: () => Choice[][] }): ReactNode {
  const [at, setAt] = useState<Point>();
  return (
    <>
      <button
        type="button"
        className="quiet"
        aria-haspopup="menu"
        aria-expanded={at !== undefined}
        onMouseDown={(event) => at && event.preventDefault()}
        onClick={({ currentTarget }) => {
          const { left, bottom } = currentTarget.getBoundingClientRect();
          setAt(at ? undefined : { x: left, y: bottom + MARGIN / 2 });
        }}
      >
        {children}
        <ChevronDown aria-hidden />
      </button>
      {at && <Menu at={at} groups={groups()} onClose={() => setAt(undefined)} />}
    </>
  );
}

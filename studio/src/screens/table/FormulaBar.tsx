import { type ReactNode, useRef } from "react";

interface Props {
  name: string;
  text: string;
  isReadOnly: boolean;
  onTyping(text: string | undefined): void;
  onChange(text: string): void;
  onDone(): void;
}

/** The whole text of the active cell. Its key must change with that cell and its text. */
export function FormulaBar({ name, text, isReadOnly, onTyping, onChange, onDone }: Props): ReactNode {
  const isTouched = useRef(false);
  return (
    <label className="formula-bar">
      <span>{name}</span>
      <textarea
        aria-label={`Contents of ${name}`}
        rows={1}
        spellCheck={false}
        readOnly={isReadOnly}
        defaultValue={text}
        onChange={(event) => {
          isTouched.current = true;
          onTyping(event.target.value);
        }}
        onBlur={(event) => {
          if (isTouched.current) onChange(event.target.value);
          onTyping(undefined);
        }}
        onKeyDown={(event) => {
          const isSaving = (event.ctrlKey || event.metaKey) && event.key === "s";
          if (event.key === "Escape") event.currentTarget.value = text;
          if (!isSaving && event.key !== "Enter" && event.key !== "Escape") return;
          event.preventDefault();
          onDone();
        }}
      />
    </label>
  );
}

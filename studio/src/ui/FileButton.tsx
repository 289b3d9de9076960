import { type ReactNode, useRef } from "react";

interface Props {
  accept: string;
  className?: string;
  multiple?: boolean;
  children: ReactNode;
  onChoose(first: File, all: File[]): void;
}

export function FileButton({ accept, className, multiple, children, onChoose }: Props): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button type="button" className={className} onClick={() => input.current?.click()}>
        {children}
      </button>
      <input
        ref={input}
        type="file"
        hidden
        accept={accept}
        multiple={multiple}
        onChange={({ target }) => {
          const all = [...(target.files ?? [])];
          // The same file can then be chosen again, once she has mended it.
          target.value = "";
          if (all[0]) onChoose(all[0], all);
        }}
      />
    </>
  );
}

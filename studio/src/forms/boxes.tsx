// The boxes that a step's form is made of. Each takes `undefined` for a value that is not given.

import { Plus, X } from "lucide-react";
import { type ReactNode, useId, useState } from "react";
import { parseJson } from "../api/json";
import type { Fact } from "../api/types";
import { asTyped, read } from "../screens/try/facts";
import { valueInWords } from "../ui/wording";

export interface BoxProps {
  label: string;
  value: unknown;
  hint?: ReactNode;
  isNeeded?: boolean;
  onChange(value: unknown): void;
}

function Labelled({
  id,
  label,
  hint,
  mistake,
  children,
}: Pick<BoxProps, "label" | "hint"> & { id: string; mistake?: string; children: ReactNode }): ReactNode {
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children}
      {(mistake ?? hint) && (
        <small id={`${id}-hint`} className={mistake && "mistake"}>
          {mistake ?? hint}
        </small>
      )}
    </div>
  );
}

type Reading = { value: unknown } | { mistake: string };

interface TextProps extends BoxProps {
  kind?: Fact["kind"];
  /** How it reads her text, if that is not by its kind. */
  reader?(text: string): Reading;
  shown?: string;
  offers?: string[];
  rows?: number;
  isSecret?: boolean;
  placeholder?: string;
  /** Whether a change counts only once she leaves the box, as a name that others refer to must not change by the letter. */
  waitsForHer?: boolean;
}

/** A text that cannot be read leaves no value, so that the last one that could does not decide in its place. */
export function TextBox({ kind = "text", reader, offers = [], rows, waitsForHer, ...own }: TextProps): ReactNode {
  const [id, [typed, setTyped]] = [useId(), useState<{ text: string; gave: string | undefined }>()];
  const readText =
    reader ?? ((text: string) => (rows && kind === "text" ? { value: text || undefined } : read({ kind }, text)));
  // Her own text shows for as long as the value is what came of it. After an undo it is not.
  const text = typed && typed.gave === JSON.stringify(own.value) ? typed.text : undefined;
  const reading = text === undefined ? undefined : readText(text);
  const mistake = reading && "mistake" in reading ? reading.mistake : undefined;
  const take = (now: string, isFinal: boolean): void => {
    const found = readText(now);
    const value = "value" in found ? found.value : undefined;
    const counts = !waitsForHer || (isFinal && "value" in found);
    setTyped({ text: now, gave: JSON.stringify(counts ? value : own.value) });
    if (counts && JSON.stringify(value) !== JSON.stringify(own.value)) own.onChange(value);
  };
  const shared = {
    id,
    value: text ?? own.shown ?? asTyped(own.value),
    placeholder: own.placeholder ?? (own.isNeeded ? "Needed" : undefined),
    "aria-invalid": mistake !== undefined,
    "aria-describedby": (mistake ?? own.hint) ? `${id}-hint` : undefined,
    onChange: ({ target }: { target: { value: string } }) => take(target.value, false),
    onBlur: () => waitsForHer && text !== undefined && take(text, true),
  };
  return (
    <Labelled id={id} label={own.label} hint={own.hint} mistake={mistake}>
      {rows ? (
        <textarea {...shared} rows={rows} spellCheck={false} className={rows > 4 ? "fixed" : undefined} />
      ) : (
        <input
          {...shared}
          type={own.isSecret ? "password" : "text"}
          autoComplete="off"
          list={offers.length ? `${id}-offers` : undefined}
          onKeyDown={({ key }) => key === "Enter" && shared.onBlur()}
        />
      )}
      {offers.length > 0 && (
        <datalist id={`${id}-offers`}>
          {[...new Set(offers)].map((offer) => (
            <option key={offer} value={offer} />
          ))}
        </datalist>
      )}
    </Labelled>
  );
}

export type Option = readonly [value: unknown, title: string];

export const YES_OR_NO: Option[] = [
  [true, "Yes"],
  [false, "No"],
];

/** A value that is not among the options is shown too, and kept. */
export function ChoiceBox({
  options,
  none,
  ...own
}: BoxProps & { options: readonly Option[]; none?: string }): ReactNode {
  const id = useId();
  const all = new Map(options.map(([value, title]) => [JSON.stringify(value), title]));
  const chosen = own.value === "" ? "" : (JSON.stringify(own.value) ?? "");
  if (chosen && !all.has(chosen)) all.set(chosen, valueInWords(own.value));
  return (
    <Labelled id={id} label={own.label} hint={own.hint}>
      <select
        id={id}
        value={chosen}
        onChange={({ target }) => own.onChange(target.value ? parseJson(target.value) : undefined)}
      >
        {(!own.isNeeded || !chosen) && <option value="">{none ?? (own.isNeeded ? "Choose…" : "Not given")}</option>}
        {[...all].map(([key, title]) => (
          <option key={key} value={key}>
            {title}
          </option>
        ))}
      </select>
    </Labelled>
  );
}

interface ListProps<T> {
  label: string;
  /** What one item is called, as in "Add a condition". */
  one: string;
  items: readonly T[];
  fresh: T;
  onChange(items: T[]): void;
  children(item: T, onChange: (item: T) => void, place: number): ReactNode;
}

export function ListBox<T>({ label, one, items, fresh, onChange, children }: ListProps<T>): ReactNode {
  return (
    <fieldset className="items">
      <legend>{label}</legend>
      {items.map((item, place) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: An item has no name, and changes as she types.
        <div key={place} className="item">
          <div className="stack grow">{children(item, (own) => onChange(items.with(place, own)), place)}</div>
          <button
            type="button"
            className="quiet icon"
            aria-label={`Remove ${one} ${place + 1}`}
            onClick={() => onChange(items.toSpliced(place, 1))}
          >
            <X aria-hidden />
          </button>
        </div>
      ))}
      <button type="button" className="link" onClick={() => onChange([...items, fresh])}>
        <Plus aria-hidden />
        Add {/^[aeiou]/.test(one) ? "an" : "a"} {one}
      </button>
    </fieldset>
  );
}

interface PairsProps extends Omit<BoxProps, "value"> {
  value: Record<string, unknown>;
  /** What a name is called. */
  one?: string;
  offers?: string[];
  valueBox?(name: string, box: BoxProps): ReactNode;
}

/** Values by their names. A name can be there only once. */
export function PairsBox({ label, value, one = "value", offers, valueBox, onChange }: PairsProps): ReactNode {
  const pairs = Object.entries(value);
  const reader = (old: string) => (text: string) =>
    text.trim() !== old && Object.hasOwn(value, text.trim())
      ? { mistake: "That is in the list already." }
      : { value: text.trim() };
  return (
    <ListBox<[string, unknown]>
      label={label}
      one={one}
      items={pairs}
      fresh={["", ""]}
      onChange={(all) => onChange(Object.fromEntries(all))}
    >
      {([name, own], change) => {
        const box = { label: "Value", value: own, onChange: (now: unknown) => change([name, now ?? ""]) };
        return (
          <>
            <TextBox
              label="Name"
              value={name}
              offers={offers}
              reader={reader(name)}
              waitsForHer
              onChange={(now) => change([String(now), own])}
            />
            {valueBox?.(name, box) ?? <TextBox {...box} kind="unknown" />}
          </>
        );
      }}
    </ListBox>
  );
}

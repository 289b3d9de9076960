import { type ReactNode, useId } from "react";
import { parseJson } from "../../api/json";
import type { Fact } from "../../api/types";
import { valueInWords } from "../../ui/wording";
import { asTyped, labelFor, read } from "./facts";

interface Props {
  fact: Fact;
  value: unknown;
  /** The box's text, once she has typed in it. */
  typed: string | undefined;
  onType(text: string): void;
  onChoose(value: unknown): void;
}

export function FactBox({ fact, value, typed, onType, onChoose }: Props): ReactNode {
  const id = useId();
  const choices = fact.kind === "boolean" ? [true, false] : fact.choices;
  const reading = typed === undefined ? undefined : read(fact, typed);
  const mistake = reading && "mistake" in reading ? reading.mistake : undefined;
  // A value that came from a test or from JSON is shown, even if it is not among the choices.
  const options = new Map(
    [...choices, ...(value === undefined ? [] : [value])].map((own) => [JSON.stringify(own), own]),
  );
  return (
    <div className="field">
      <label htmlFor={id}>{labelFor(fact)}</label>
      {choices.length > 0 ? (
        <select
          id={id}
          value={JSON.stringify(value) ?? ""}
          onChange={({ target }) => onChoose(target.value ? parseJson(target.value) : undefined)}
        >
          <option value="">Not given</option>
          {[...options].map(([key, own]) => (
            <option key={key} value={key}>
              {valueInWords(own)}
            </option>
          ))}
        </select>
      ) : (
        <input
          id={id}
          placeholder={fact.kind === "date" ? "2030-01-31" : "Not given"}
          inputMode={fact.kind === "number" ? "decimal" : undefined}
          autoComplete="off"
          list={fact.named.length ? `${id}-named` : undefined}
          aria-invalid={mistake !== undefined}
          aria-describedby={mistake && `${id}-mistake`}
          value={typed ?? asTyped(value)}
          onChange={({ target }) => onType(target.value)}
        />
      )}
      <datalist id={`${id}-named`}>
        {fact.named.map((text) => (
          <option key={text} value={text} />
        ))}
      </datalist>
      {mistake && (
        <small id={`${id}-mistake`} className="mistake">
          {mistake}
        </small>
      )}
    </div>
  );
}

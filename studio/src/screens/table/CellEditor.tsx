import { type KeyboardEvent, type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import { ARROWS, type Step } from "./keys";
import type { Offer } from "./offers";

export interface Typing {
  text: string;
  /** Whether she began by typing over the cell. The arrows then leave it, and otherwise move within its text. */
  isFresh: boolean;
}

interface Props {
  name: string;
  start: Typing;
  offersFor(text: string): Offer[];
  onType(text: string): void;
  /** With no text she has cancelled, and with no step the focus has gone elsewhere. */
  onEnd(text: string | undefined, step?: Step): void;
}

export function CellEditor({ name, start, offersFor, onType, onEnd }: Props): ReactNode {
  const [text, setText] = useState(start.text);
  const [chosen, setChosen] = useState(-1);
  const [input, hasEnded, list] = [useRef<HTMLTextAreaElement>(null), useRef(false), useId()];
  const offers = offersFor(text);
  useLayoutEffect(() => {
    input.current?.focus({ preventScroll: true });
    input.current?.setSelectionRange(start.text.length, start.text.length);
  }, [input, start]);

  const type = (next: string): void => {
    setText(next);
    setChosen(-1);
    onType(next);
  };
  const end = (kept: string | undefined, step?: Step): void => {
    if (hasEnded.current) return;
    hasEnded.current = true;
    onEnd(kept, step);
  };
  const take = (offer: Offer, step: Step): void => {
    const goesOn = offer.text.startsWith("=") || offer.text.endsWith(" ");
    if (goesOn) type(offer.text);
    else end(offer.text, step);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const { key, shiftKey } = event;
    const [arrow, offer, back] = [ARROWS[key], offers[chosen], shiftKey ? -1 : 1];
    if ((event.ctrlKey || event.metaKey) && key === "s") {
      end(text, [0, 0]);
      return;
    }
    event.stopPropagation();
    if (event.nativeEvent.isComposing) return;
    const step: Step | undefined = key === "Enter" ? [back, 0] : key === "Tab" ? [0, back] : undefined;
    if (key === "Escape") end(undefined, [0, 0]);
    else if (step && offer) take(offer, step);
    else if (step) end(text, step);
    else if (arrow?.[0] && offers.length) setChosen(Math.max(-1, Math.min(chosen + arrow[0], offers.length - 1)));
    else if (arrow && start.isFresh && !text.startsWith("=")) end(text, arrow);
    else return;
    event.preventDefault();
  };
  return (
    <div className="editor">
      <textarea
        ref={input}
        aria-label={`Cell ${name}`}
        aria-autocomplete="list"
        aria-controls={offers.length ? list : undefined}
        aria-activedescendant={offers[chosen] && `${list}-${chosen}`}
        rows={text.split("\n").length}
        spellCheck={false}
        value={text}
        onChange={(event) => type(event.target.value)}
        onKeyDown={onKeyDown}
        onBlur={() => end(text)}
      />
      {offers.length > 0 && (
        <div id={list} className="offers" role="listbox" aria-label="Suggestions">
          {offers.map((offer, place) => (
            <div
              key={offer.label}
              id={`${list}-${place}`}
              role="option"
              tabIndex={-1}
              aria-selected={place === chosen}
              onMouseDown={(event) => {
                event.preventDefault();
                take(offer, [0, 0]);
              }}
            >
              {offer.label}
              {offer.about && <span className="muted">{offer.about}</span>}
            </div>
          ))}
        </div>
      )}
    </div>
  );
}

// A form from a JSON Schema, laid out by the UI schema of JSON Forms if there is one.
//
// That library's own renderer compiles each schema into a function, which the page's policy forbids.

import type { ReactNode } from "react";
import { isObject } from "../api/json";
import { changed, itemsOf, type Members, membersOf, textOf } from "../flow/document";
import { labelOf, valueInWords } from "../ui/wording";
import { type BoxProps, ChoiceBox, ListBox, type Option, PairsBox, TextBox, YES_OR_NO } from "./boxes";

/** A schema may refer to itself, and anything deeper is typed as JSON. */
const DEEPEST = 5;

const memberOf = (value: unknown, key: string): unknown =>
  typeof value === "object" && value && Object.hasOwn(value, key) ? (value as Members)[key] : undefined;
const keysOf = (pointer: unknown): string[] =>
  textOf(pointer)
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
/** `#/properties/a/properties/b` stands for the value at `a.b`. */
const pathOf = (scope: unknown): string[] => keysOf(scope).filter((_, place) => place % 2 === 1);

function resolved(given: unknown, root: Members): Members {
  const schema = membersOf(given);
  return schema.$ref ? { ...membersOf(keysOf(schema.$ref).reduce(memberOf, root)), ...schema } : schema;
}

function optionsOf(schema: Members): Option[] {
  const listed = itemsOf(schema.oneOf ?? schema.anyOf).map(membersOf);
  if (listed.length && listed.every((own) => "const" in own)) {
    return listed.map((own) => [own.const, textOf(own.title) || valueInWords(own.const)]);
  }
  return itemsOf(schema.enum).map((value) => [value, valueInWords(value)]);
}

interface ValueProps extends BoxProps {
  schema: Members;
  root: Members;
  options?: Members;
  depth: number;
}

function Value({ schema, root, options = {}, depth, ...given }: ValueProps): ReactNode {
  const type = [schema.type].flat().find((own) => own !== "null");
  const [choices, usual] = [type === "boolean" ? YES_OR_NO : optionsOf(schema), schema.default];
  const box = { ...given, hint: textOf(schema.description) || undefined };
  const placeholder = usual === undefined ? undefined : `Usually ${valueInWords(usual)}`;
  if (choices.length) return <ChoiceBox {...box} options={choices} none={placeholder} />;
  if (type === "array" && depth < DEEPEST && !(typeof box.value === "string" && box.value)) {
    const item = resolved(schema.items, root);
    return (
      <ListBox
        label={box.label}
        one="item"
        items={itemsOf(box.value ?? usual)}
        fresh={item.type === "object" ? {} : ""}
        onChange={box.onChange}
      >
        {(value, change, place) => (
          <Value
            label={`${box.label} ${place + 1}`}
            schema={item}
            root={root}
            depth={depth + 1}
            value={value}
            onChange={(own) => change(own ?? "")}
          />
        )}
      </ListBox>
    );
  }
  if (type === "object" && depth < DEEPEST && (box.value === undefined || isObject(box.value))) {
    if (!schema.properties) return <PairsBox {...box} value={membersOf(box.value)} />;
    return (
      <fieldset className="items stack">
        <legend>{box.label}</legend>
        <Element
          element={inOrder(schema)}
          schema={schema}
          root={root}
          depth={depth + 1}
          value={membersOf(box.value)}
          onChange={box.onChange}
        />
      </fieldset>
    );
  }
  const kinds = { string: "text", number: "number", integer: "number", array: "json", object: "json" } as const;
  const example = { date: "2030-01-31", "date-time": "2030-01-31T09:00:00Z" }[textOf(schema.format)];
  return (
    <TextBox
      {...box}
      kind={memberOf(kinds, textOf(type)) ? kinds[type as keyof typeof kinds] : "unknown"}
      rows={options.multi ? 3 : undefined}
      isSecret={[options.format, schema.format].includes("password")}
      placeholder={placeholder ?? example}
    />
  );
}

const inOrder = (schema: Members, leftOut: readonly string[] = []): Members => ({
  elements: Object.keys(membersOf(schema.properties))
    .filter((key) => !leftOut.includes(key))
    .map((key) => ({ type: "Control", scope: `#/properties/${key.replaceAll("~", "~0").replaceAll("/", "~1")}` })),
});

/** A rule whose condition is more than a value or a list of values hides nothing. */
function isHidden({ rule }: Members, value: Members): boolean {
  const { effect, condition } = membersOf(rule);
  const { scope, schema, expectedValue } = membersOf(condition);
  const { const: one = expectedValue, enum: any } = membersOf(schema);
  const wanted = one === undefined ? itemsOf(any) : [one];
  const holds = wanted.some((own) => JSON.stringify(own) === JSON.stringify(pathOf(scope).reduce(memberOf, value)));
  return wanted.length > 0 && (holds ? effect === "HIDE" : effect === "SHOW");
}

function withValueAt(members: Members, [key = "", ...rest]: string[], value: unknown): Members {
  return changed(members, { [key]: rest.length ? withValueAt(membersOf(memberOf(members, key)), rest, value) : value });
}

interface ElementProps {
  element: Members;
  schema: Members;
  root: Members;
  depth: number;
  value: Members;
  onChange(value: Members): void;
}

function Element({ element, ...form }: ElementProps): ReactNode {
  const { schema, root, depth, value, onChange } = form;
  const label = textOf(membersOf(element.label).text ?? (typeof element.label === "string" ? element.label : ""));
  if (isHidden(element, value) || depth > 4 * DEEPEST) return null;
  if (element.type === "Label") return <p className="muted">{textOf(element.text)}</p>;
  const path = pathOf(element.scope);
  if (element.type === "Control" && path.length > 0) {
    const within = (parent: Members, key: string): Members => resolved(memberOf(parent.properties, key), root);
    const [parent, key = ""] = [path.slice(0, -1).reduce(within, schema), path.at(-1)];
    const own = within(parent, key);
    return (
      <Value
        label={label || (textOf(own.title) !== key && textOf(own.title)) || labelOf(key)}
        schema={own}
        root={root}
        options={membersOf(element.options)}
        depth={depth}
        isNeeded={itemsOf(parent.required).includes(key)}
        value={path.reduce(memberOf, value)}
        onChange={(now) => onChange(withValueAt(value, path, now))}
      />
    );
  }
  const parts = itemsOf((element.type === "Control" ? inOrder(schema) : element).elements).map((own, place) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: The elements of one form never change places.
    <Element key={place} {...form} element={membersOf(own)} />
  ));
  return label ? (
    <fieldset className="items stack">
      <legend>{label}</legend>
      {parts}
    </fieldset>
  ) : (
    parts
  );
}

interface Props {
  schema: Members;
  layout?: Members;
  /** The fields that have boxes elsewhere. */
  leftOut?: string[];
  value: Members;
  onChange(value: Members): void;
}

export function SchemaForm({ schema, layout, leftOut, ...own }: Props): ReactNode {
  return (
    <Element
      element={layout?.type ? layout : inOrder(schema, leftOut)}
      schema={schema}
      root={schema}
      depth={0}
      {...own}
    />
  );
}

/** The values that a new form starts with. */
export function defaultsOf(schema: Members): Members {
  const all = Object.entries(membersOf(schema.properties)).map(([key, own]) => [key, membersOf(own).default]);
  return changed({}, Object.fromEntries(all));
}

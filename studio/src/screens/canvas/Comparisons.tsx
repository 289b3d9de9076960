// The forms of the built-in steps that compare a case's facts.

import { createContext, type ReactNode, use } from "react";
import type { Fact } from "../../api/types";
import { changed, dataOf, itemsOf, type Members, membersOf, tagsIn, textOf, typeOf } from "../../flow/document";
import { withData, withPortRenamed, withStep } from "../../flow/edits";
import { type BoxProps, ChoiceBox, ListBox, PairsBox, TextBox, YES_OR_NO } from "../../forms/boxes";
import { SchemaForm } from "../../forms/SchemaForm";
import { bareName, valueInWords } from "../../ui/wording";
import { changeStep, type FormProps, memberBox } from "./form";

const Form = createContext<FormProps | undefined>(undefined);

const nameOf = ({ path }: Fact): string => path.join(".");

function FieldBox(box: Omit<BoxProps, "label">): ReactNode {
  const { all = [], ofRules = [] } = use(Form)?.facts ?? {};
  const [name, known] = [textOf(box.value), ofRules.map(nameOf)];
  const near = known.includes(name) ? undefined : known.find((own) => bareName(own) === bareName(name));
  const hint = near && `A rule of this flow spells it “${near}”. Here it must be spelt exactly as a case has it.`;
  return <TextBox {...box} label="Fact" isNeeded hint={hint} offers={[...ofRules, ...all].map(nameOf)} />;
}

/** What a fact is compared with is of the fact's own kind, or "yes" would be a text that no case equals. */
function ValueBox({ field, isNumber, ...box }: BoxProps & { field: unknown; isNumber?: boolean }): ReactNode {
  const { all = [], ofRules = [] } = use(Form)?.facts ?? {};
  const isIt = (fact: Fact): boolean => bareName(nameOf(fact)) === bareName(textOf(field));
  // What the flow's own steps say of a fact comes from this very box, so it cannot hold the box to a kind.
  const fact = ofRules.find(isIt) ?? all.find((own) => isIt(own) && (own.title || own.choices.length));
  if (fact?.kind === "boolean") return <ChoiceBox {...box} isNeeded options={YES_OR_NO} />;
  if (fact?.choices.length)
    return <ChoiceBox {...box} isNeeded options={fact.choices.map((own) => [own, valueInWords(own)])} />;
  const isWord = /^(yes|no)$/i.test(textOf(box.value)) && fact?.kind !== "text";
  const hint = isWord ? "This is compared as a word. For a fact that is a tick, write true or false." : box.hint;
  const kind = isNumber || fact?.kind === "number" ? "number" : fact?.kind === "text" ? "text" : "unknown";
  return <TextBox {...box} hint={hint} isNeeded offers={fact?.named} kind={kind} />;
}

interface ConditionProps {
  /** The type of the step that makes this test alone. */
  type: string;
  condition: Members;
  onChange(condition: Members): void;
}

function Operands({ type, condition, onChange }: ConditionProps): ReactNode {
  const properties = membersOf(use(Form)?.drawn.survey.entries.get(type)?.schema.properties);
  const box = (name: string): Omit<BoxProps, "label"> => ({
    value: condition[name],
    onChange: (value) => onChange(changed(condition, { [name]: value })),
  });
  if ("conditions" in properties) return <Conditions label="Conditions" {...box("conditions")} />;
  const operand = (name: string): ReactNode => {
    const { title, type: kind } = membersOf(properties[name]);
    const label = textOf(title);
    if (kind === "string" || (condition.as === "text" && kind !== "array")) {
      const hint = /before|after/.test(type) ? "A day such as 2030-01-31, or the word now." : undefined;
      return <TextBox key={name} label={label} hint={hint} isNeeded {...box(name)} />;
    }
    if (kind !== "array")
      return <ValueBox key={name} label={label} field={condition.field} isNumber={kind === "number"} {...box(name)} />;
    return (
      <ListBox<unknown>
        key={name}
        label={label}
        one="value"
        items={itemsOf(condition[name])}
        fresh=""
        onChange={box(name).onChange}
      >
        {(value, change, place) => (
          <ValueBox
            label={`Value ${place + 1}`}
            field={condition.field}
            value={value}
            onChange={(own) => change(own ?? "")}
          />
        )}
      </ListBox>
    );
  };
  return (
    <>
      <FieldBox {...box("field")} />
      {["value", "min", "max"].filter((name) => name in properties).map(operand)}
    </>
  );
}

function Conditions({ label, value, onChange }: BoxProps): ReactNode {
  const entries = [...(use(Form)?.drawn.survey.entries.values() ?? [])].filter(({ type }) => type.startsWith("op_"));
  const tests = entries.map(({ type, title }) => [type.slice(3), title] as const);
  return (
    <ListBox<Members>
      label={label}
      one="condition"
      items={itemsOf(value).map(membersOf)}
      fresh={{ op: "eq" }}
      onChange={onChange}
    >
      {(condition, change) => (
        <>
          <ChoiceBox
            label="Test"
            isNeeded
            options={tests}
            value={condition.op}
            onChange={(op) => change({ op, field: condition.field })}
          />
          <Operands type={`op_${textOf(condition.op)}`} condition={condition} onChange={change} />
        </>
      )}
    </ListBox>
  );
}

/** Changes a list whose items name routes. If that gives a route another name, its arrows follow. */
function changeRoutes(props: FormProps, name: string, items: Members[], routesOf: (item: Members) => string[]): void {
  const { drawn, step, draw } = props;
  const before = itemsOf(dataOf(step.node)[name]).map(membersOf);
  const [old, now] = [before, items].map((all) => new Set(all.flatMap(routesOf))) as [Set<string>, Set<string>];
  const [gone, come] = [[...old].filter((own) => !now.has(own)), [...now].filter((own) => !old.has(own))];
  const canvas = withStep(drawn, step.id, (node) => withData(node, { [name]: items }));
  const isRenamed = gone.length === 1 && come.length === 1 && before.length === items.length;
  draw(
    isRenamed ? withPortRenamed(canvas, step, gone[0] ?? "", come[0] ?? "") : canvas,
    `${step.id} ${name} ${items.length}`,
  );
}

function Switch(props: FormProps): ReactNode {
  const data = dataOf(props.step.node);
  const onChange = (cases: Members[]): void => changeRoutes(props, "cases", cases, ({ tag }) => tagsIn([tag]));
  return (
    <>
      <FieldBox {...memberBox(props, "field")} />
      <ListBox<Members>
        label="Cases"
        one="case"
        items={itemsOf(data.cases).map(membersOf)}
        fresh={{}}
        onChange={onChange}
      >
        {(own, change) => (
          <>
            <ValueBox
              label="If it is"
              field={data.field}
              value={own.value}
              onChange={(value) => change(changed(own, { value }))}
            />
            <TextBox
              label="Take the route"
              isNeeded
              waitsForHer
              value={own.tag}
              onChange={(tag) => change(changed(own, { tag }))}
            />
          </>
        )}
      </ListBox>
    </>
  );
}

export const commaList = (text: string): { value: unknown } => ({
  value: text.trim()
    ? text
        .split(/[,;]/)
        .map((own) => own.trim())
        .filter(Boolean)
    : undefined,
});

function Rows(props: FormProps): ReactNode {
  const onChange = (rows: Members[]): void => changeRoutes(props, "rows", rows, ({ tags }) => tagsIn(tags));
  const hits = [
    ["first", "The first row that fits"],
    ["all", "Every row that fits"],
  ] as const;
  const rows = itemsOf(dataOf(props.step.node).rows).map(membersOf);
  return (
    <>
      <ListBox<Members> label="Rows" one="row" items={rows} fresh={{ when: [{ op: "eq" }] }} onChange={onChange}>
        {(row, change, place) => (
          <>
            <Conditions
              label={`Row ${place + 1} fits if`}
              value={row.when}
              onChange={(when) => change({ ...row, when })}
            />
            <TextBox
              label="Take the route"
              isNeeded
              waitsForHer
              reader={commaList}
              shown={tagsIn(row.tags).join(", ")}
              value={row.tags}
              onChange={(tags) => change(changed(row, { tags }))}
            />
            <PairsBox
              label="And give"
              value={membersOf(row.outputs)}
              onChange={(own) =>
                change(changed(row, { outputs: Object.keys(membersOf(own)).length ? own : undefined }))
              }
            />
          </>
        )}
      </ListBox>
      <ChoiceBox label="Which rows decide" options={hits} none={hits[0][1]} {...memberBox(props, "hit")} />
    </>
  );
}

function Gate(props: FormProps): ReactNode {
  const valueBox = (field: string, box: BoxProps): ReactNode => <ValueBox {...box} field={field} />;
  return [
    ["allow", "Allow if any of these holds"],
    ["deny", "But deny if any of these does"],
  ].map(([name = "", label = ""]) => {
    const { value, onChange } = memberBox(props, name);
    return (
      <ListBox<Members>
        key={name}
        label={label}
        one="set of facts"
        items={itemsOf(value).map(membersOf)}
        fresh={{ "": "" }}
        onChange={onChange}
      >
        {(own, change) => (
          <PairsBox
            label="All of"
            one="fact"
            value={own}
            offers={props.facts?.all.map(nameOf)}
            valueBox={valueBox}
            onChange={(now) => change(membersOf(now))}
          />
        )}
      </ListBox>
    );
  });
}

export function Comparison(props: FormProps): ReactNode {
  const { node } = props.step;
  const Own = { switch: Switch, decision_table: Rows, policy_gate: Gate }[typeOf(node)];
  const onChange = (data: Members): void => changeStep(props, "test", (own) => ({ ...own, data }));
  const schema = props.drawn.survey.entries.get(typeOf(node))?.schema ?? {};
  // The operator may have named an entry of their own like one of ours.
  const isOurs = ["field", "conditions", "rows", "allow"].some((name) => name in membersOf(schema.properties));
  const others = ["field", "value", "min", "max", "conditions", "as", "cases", "rows", "hit", "allow", "deny"];
  return (
    <Form value={props}>
      {isOurs &&
        (Own ? <Own {...props} /> : <Operands type={typeOf(node)} condition={dataOf(node)} onChange={onChange} />)}
      <SchemaForm schema={schema} leftOut={isOurs ? others : []} value={dataOf(node)} onChange={onChange} />
    </Form>
  );
}

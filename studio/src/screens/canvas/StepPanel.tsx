// All that can be said of one step.

import type { ReactNode } from "react";
import { formOf } from "../../api/files";
import { isObject, parseIfJson } from "../../api/json";
import { dataOf, membersOf, pairsOf, readCanvas, textOf, typeOf } from "../../flow/document";
import { withData, withMeta } from "../../flow/edits";
import { type Kind, kindOf, labelOfKind, ruleOf, termsOf } from "../../flow/kinds";
import { nameFor, ruleIdOf } from "../../flow/named";
import { ChoiceBox, PairsBox, TextBox } from "../../forms/boxes";
import { SchemaForm } from "../../forms/SchemaForm";
import { KindIcon } from "../../graph/icons";
import { linkTo } from "../../shell/route";
import { useLoad } from "../../ui/useLoad";
import { Comparison } from "./Comparisons";
import { changeStep, type FormProps, memberBox } from "./form";
import { Answers, Call, Plugin, Service, termBox, Wait } from "./Peers";
import { Routes } from "./Routes";

const settingsName = (props: FormProps): string => ("opa_data" in dataOf(props.step.node) ? "opa_data" : "conditions");

function Settings(props: FormProps): ReactNode {
  const box = memberBox(props, settingsName(props));
  return <PairsBox label="Settings, if it takes any" one="setting" {...box} value={pairsOf(box.value)} />;
}

const surveyedOf = ({ drawn, step }: FormProps): FormProps["drawn"]["survey"]["nodes"][string] | undefined =>
  Object.entries(drawn.survey.nodes).find(([id]) => id === step.id)?.[1];

function Rule(props: FormProps): ReactNode {
  const { place, bundle, step } = props;
  const rules = useLoad((signal) => place.list(signal), [place]).value?.items.filter(({ kind }) => kind === "rule");
  const id = ruleIdOf(place, bundle, ruleOf(step.node) ?? "");
  const [surveyed, settings] = [surveyedOf(props), memberBox(props, settingsName(props))];
  const canOpen = id !== undefined && rules?.some((own) => own.id === id) && formOf(id) !== "package";
  return (
    <>
      <ChoiceBox
        label="Rule"
        isNeeded
        options={rules?.map((own) => [nameFor(place, bundle, own.id), place.titleOf(own.id)]) ?? []}
        hint={canOpen && <a href={linkTo({ id })}>Open the rule</a>}
        {...memberBox(props, "logic_rule")}
      />
      {surveyed?.form && (
        <SchemaForm schema={surveyed.form} value={pairsOf(settings.value)} onChange={settings.onChange} />
      )}
      {surveyed && !surveyed.ports && <Answers {...props} label="The routes that it gives" />}
    </>
  );
}

function Script(props: FormProps & { decides: boolean }): ReactNode {
  const languages = [
    ["js", "JavaScript"],
    ["rego", "Rego"],
  ] as const;
  const lang = memberBox(props, "lang");
  const own = textOf(lang.value || typeOf(props.step.node)).replace("opa", "rego");
  return (
    <>
      <ChoiceBox label="Language" isNeeded options={languages} {...lang} value={own} />
      <TextBox label="Code" rows={8} {...memberBox(props, "logic_rule")} />
      {props.decides && !surveyedOf(props)?.ports && <Answers {...props} label="The routes that it gives" />}
    </>
  );
}

function OwnForm(props: FormProps & { kind: Kind }): ReactNode {
  const { kind, drawn, step } = props;
  const entry = drawn.survey.entries.get(typeOf(step.node));
  const fields = Object.keys(membersOf(entry?.schema.properties));
  const isOurWait = fields.every((name) => ["signal", "from", "for", "until"].includes(name)) && fields.includes("for");
  if (kind === "wait" || (isOurWait && (kind === "approval" || kind === "delay"))) {
    return <Wait {...props} isForSomeone={kind === "approval" || "signal" in termsOf(step.node)} />;
  }
  const Own = { test: Comparison, rule: Rule, service: Service, plugin: Plugin, call: Call }[kind as string];
  if (Own) return <Own {...props} />;
  if (kind === "script" || kind === "code") return <Script {...props} decides={kind === "script"} />;
  if (kind === "join")
    return <p className="muted">A case goes on from here once it has come by every arrow that leads here.</p>;
  return (
    entry && (
      <>
        {entry.description && <p className="muted">{entry.description}</p>}
        <SchemaForm
          schema={entry.schema}
          value={dataOf(step.node)}
          onChange={(data) => changeStep(props, "form", (node) => ({ ...node, data }))}
        />
      </>
    )
  );
}

function More(props: FormProps & { kind: Kind }): ReactNode {
  const { kind, step, drawn } = props;
  const [data, scope] = [dataOf(step.node), memberBox(props, "scope")];
  const retry = membersOf(membersOf(data.meta).retry);
  const asWritten = (text: string): { value: unknown } | { mistake: string } => {
    const own =
      parseIfJson(text) !== undefined && readCanvas(`{"edges": [], "nodes": [{"data": ${text}}]}`)?.nodes[0]?.data;
    return isObject(own) ? { value: own } : { mistake: "This is not JSON yet, so it has not been taken." };
  };
  const part = (text: string): { value: unknown } => ({
    value:
      text
        .trim()
        .replace(/^(?=[^$[])/, "$.")
        .replace(/^\[/, "$[") || undefined,
  });
  const attempts = (count: unknown): void =>
    changeStep(props, "retry", (node) =>
      withMeta(node, { retry: count === undefined ? undefined : { ...retry, attempts: count } }),
    );
  const hasCharacters = "as" in membersOf(drawn.survey.entries.get(typeOf(step.node))?.schema.properties);
  return (
    <details open={kind === "unknown" || undefined}>
      <summary>More settings</summary>
      <div className="stack">
        {hasCharacters && (
          <ChoiceBox
            label="Compare"
            none="By value, so 2.10 equals 2.1"
            options={[["text", "Letter by letter"]]}
            {...memberBox(props, "as")}
          />
        )}
        {(kind === "service" || kind === "plugin") && (
          <TextBox
            label="Attempts, if it fails"
            kind="number"
            placeholder="1"
            value={retry.attempts}
            onChange={attempts}
          />
        )}
        {(kind === "approval" || kind === "wait") && (
          <TextBox label="What programs call its answer" {...termBox(props, "signal")} />
        )}
        {["rule", "script", "code"].includes(kind) && !surveyedOf(props)?.form && <Settings {...props} />}
        {!["start", "end", "join", "delay"].includes(kind) && (
          <>
            <TextBox
              label="Keep its result as"
              hint="Later steps find the result under this name."
              {...memberBox(props, "key")}
            />
            <TextBox
              label="Look only at"
              placeholder="The whole case"
              hint="A part of the case, such as order."
              reader={part}
              shown={textOf(scope.value).replace(/^\$\.?/, "")}
              {...scope}
            />
          </>
        )}
        <TextBox
          label="All of it, for a programmer"
          rows={8}
          waitsForHer
          reader={asWritten}
          value={data}
          shown={JSON.stringify(data, null, 2)}
          onChange={(own) => changeStep(props, "text", (node) => ({ ...node, data: own }))}
        />
      </div>
    </details>
  );
}

export function StepPanel(props: FormProps & { children: ReactNode }): ReactNode {
  const { drawn, step, children } = props;
  const [kind, data] = [kindOf(step.node, drawn.survey.entries), dataOf(step.node)];
  const name = !("title" in data) && "label" in data ? "label" : "title";
  const rename = (title: unknown): void => changeStep(props, "title", (node) => withData(node, { [name]: title }));
  return (
    <>
      <section className="stack">
        <h2 className="row">
          <KindIcon kind={kind} />
          {labelOfKind(step.node, drawn.survey.entries)}
        </h2>
        <TextBox label="Name" value={data[name]} onChange={rename} />
        <OwnForm {...props} kind={kind} />
        {children}
      </section>
      <Routes {...props} />
      <section>
        <More {...props} kind={kind} />
      </section>
    </>
  );
}

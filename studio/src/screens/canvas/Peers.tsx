// The forms of the steps that wait for someone else: a person, a service, a plugin or another flow.

import { X } from "lucide-react";
import { type FormEvent, type ReactNode, useState } from "react";
import { call } from "../../api/client";
import { parseIfJson } from "../../api/json";
import { changed, dataOf, itemsOf, type Members, membersOf, pairsOf, textOf, typeOf } from "../../flow/document";
import { drawnOf, surveyOf } from "../../flow/drawn";
import { withAnswers, withData } from "../../flow/edits";
import { termsOf } from "../../flow/kinds";
import { flowsIn } from "../../flow/named";
import { FAILS, handlersOf } from "../../flow/ports";
import { type BoxProps, ChoiceBox, PairsBox, TextBox } from "../../forms/boxes";
import { SchemaForm } from "../../forms/SchemaForm";
import { linkTo } from "../../shell/route";
import { Busy, Notice, ProblemNotice } from "../../ui/Notice";
import { useLoad } from "../../ui/useLoad";
import { commaList } from "./Comparisons";
import { changeStep, type FormProps, memberBox } from "./form";

/** The ports that she gives a step herself, as nothing can say which answers it has. */
export function Answers(props: FormProps & { label: string }): ReactNode {
  const [name, setName] = useState("");
  const own = handlersOf(props.step.node);
  const set = (ports: typeof own): void =>
    changeStep(props, `answers ${ports.length}`, (node) => withAnswers(node, ports));
  const add = (event: FormEvent): void => {
    event.preventDefault();
    const tag = name.trim();
    if (tag && !own.some(({ tags }) => tags.includes(tag))) set([...own, { id: tag, title: tag, tags: [tag] }]);
    setName("");
  };
  return (
    <form className="field" onSubmit={add}>
      <label htmlFor="new-answer">{props.label}</label>
      <ul className="row wrap">
        {own.map((port) => (
          <li key={port.id} className="chip">
            {port.title || port.tags.join(", ")}
            <button
              type="button"
              className="quiet icon"
              aria-label={`Remove the answer ${port.title}`}
              onClick={() => set(own.filter((other) => other !== port))}
            >
              <X aria-hidden />
            </button>
          </li>
        ))}
      </ul>
      <div className="row">
        <input
          id="new-answer"
          className="grow"
          autoComplete="off"
          value={name}
          onChange={({ target }) => setName(target.value)}
        />
        <button type="submit" disabled={!name.trim()}>
          Add
        </button>
      </div>
    </form>
  );
}

export function termBox(props: FormProps, name: string): Pick<BoxProps, "value" | "onChange"> {
  const { node } = props.step;
  if (typeOf(node) !== "extrinsic") return memberBox(props, name);
  const onChange = (value: unknown): void =>
    changeStep(props, name, (own) => withData(own, { operationData: changed(termsOf(own), { [name]: value }) }));
  return { value: termsOf(node)[name], onChange };
}

export function Wait(props: FormProps & { isForSomeone: boolean }): ReactNode {
  const { from, until } = termsOf(props.step.node);
  const { isForSomeone } = props;
  return (
    <>
      {isForSomeone && (
        <TextBox
          label="Who may answer"
          placeholder="Anyone who may approve"
          hint="People or groups, with commas between them. Ask whoever manages access how they are spelt."
          reader={commaList}
          shown={Array.isArray(from) ? itemsOf(from).map(textOf).join(", ") : undefined}
          {...termBox(props, "from")}
        />
      )}
      <TextBox
        label={isForSomeone ? "Wait at most" : "Wait for"}
        hint="Such as 2 hours, or 3 days."
        {...termBox(props, "for")}
      />
      {(!isForSomeone || until !== undefined) && (
        <TextBox label="Or until" hint="Such as 2030-01-31T09:00:00Z." {...termBox(props, "until")} />
      )}
      {isForSomeone && typeOf(props.step.node) === "extrinsic" && (
        <Answers {...props} label="The answers that it takes" />
      )}
    </>
  );
}

export function Service(props: FormProps): ReactNode {
  const peers = useLoad((signal) => call("get", "/v1/peers", { signal }), []).value;
  const sent = memberBox(props, "operationData");
  return (
    <>
      <TextBox
        label="Service"
        isNeeded
        offers={peers?.services.map(({ name }) => name)}
        hint="Its name comes from whoever runs it. It is sent the whole case."
        {...memberBox(props, "serviceTopic")}
      />
      <PairsBox label="Also send it" {...sent} value={pairsOf(sent.value)} />
      <Answers {...props} label="The answers that it gives, if it decides" />
    </>
  );
}

export function Plugin(props: FormProps): ReactNode {
  const { subject_prefix, request, body } = dataOf(props.step.node);
  const name = textOf(subject_prefix).replace("inflow.cpu.", "");
  const published = useLoad(name ? (signal) => call("get", "/v1/plugins/{name}", { name, signal }) : undefined, [name]);
  const action = published.value?.actions.find(({ method }) => method === request);
  const schema = membersOf(parseIfJson(action?.form?.jsonschema ?? ""));
  const { onChange } = memberBox(props, "body");
  if (name && published.isLoading) return <Busy>Asking the plugin for its form…</Busy>;
  const declared = action?.outbound.filter(({ tags }) => tags.length > 0) ?? [];
  const tagsOf = (ports: { tags: string[] }[]): string => JSON.stringify(ports.map(({ tags }) => tags));
  const takeRoutes = (
    <button type="button" onClick={() => changeStep(props, "answers", (node) => withAnswers(node, declared))}>
      Take them
    </button>
  );
  return (
    <>
      {action?.description && <p className="muted">{action.description}</p>}
      {!action && (
        <Notice tone="warning">
          {published.value ? "The plugin no longer offers this action" : "The plugin does not answer"}, so its form
          cannot be shown. What was filled in is kept.
        </Notice>
      )}
      {schema.properties ? (
        <SchemaForm
          schema={schema}
          layout={membersOf(parseIfJson(action?.form?.jsonui ?? ""))}
          value={membersOf(body)}
          onChange={onChange}
        />
      ) : (
        <PairsBox label="What it is sent" value={membersOf(body)} onChange={onChange} />
      )}
      {declared.length === 0 && <Answers {...props} label="The answers that it gives, if it decides" />}
      {declared.length > 0 && tagsOf(declared) !== tagsOf(handlersOf(props.step.node)) && (
        <Notice tone="warning" action={takeRoutes}>
          The plugin has other routes than this step.
        </Notice>
      )}
    </>
  );
}

export function Call(props: FormProps): ReactNode {
  const { place, step } = props;
  const goto = membersOf(dataOf(step.node).goto);
  const flows = useLoad((signal) => flowsIn(place, signal), [place]);
  const other = flows.value?.find(({ name }) => name === goto.flowId);
  const called = useLoad(
    async (signal) => {
      const bundle = other && (other.bundle ?? (await place.current(other.id))?.bundle);
      const survey = bundle && (await surveyOf(bundle, signal));
      return survey && drawnOf(survey.canvas, survey, place.titleOf);
    },
    [other?.id],
  );
  const drawn = textOf(goto.flowId) ? called.value : props.drawn;
  const steps =
    drawn?.picture.boxes.filter(({ id }) => drawn.steps.has(id)).map(({ id, title }) => [id, title] as const) ?? [];
  const change = (changes: Members, ports?: { title: string; tags: string[] }[]): void =>
    changeStep(props, Object.keys(changes).join(), (node) => {
      const own = withData(node, { goto: changed(goto, changes) });
      return ports ? withAnswers(own, ports) : own;
    });
  // The step that it comes back after decides which of this one's arrows are taken.
  const endAt = (id: unknown): void => {
    const ports = drawn?.steps.get(textOf(id))?.ports ?? [];
    change(
      { end_nodeId: id },
      ports.filter(({ tags, isSpare }) => tags.length > 0 && !isSpare && !tags.includes(FAILS)),
    );
  };
  return (
    <>
      <ProblemNotice problem={flows.problem ?? called.problem} />
      <ChoiceBox
        label="Flow"
        none="This one"
        options={flows.value?.map(({ id, name }) => [name, place.titleOf(id)]) ?? []}
        hint={other && <a href={linkTo({ id: other.id })}>Open that flow</a>}
        value={goto.flowId}
        onChange={(flowId) => change({ flowId, from_nodeId: undefined, end_nodeId: undefined }, [])}
      />
      {(flows.isLoading || called.isLoading) && <Busy>Reading the flow…</Busy>}
      <ChoiceBox
        label="Begin at"
        isNeeded
        options={steps}
        value={goto.from_nodeId}
        onChange={(from_nodeId) => change({ from_nodeId })}
      />
      <ChoiceBox
        label="Come back after"
        none="Never come back"
        options={steps}
        value={goto.end_nodeId}
        onChange={endAt}
      />
    </>
  );
}

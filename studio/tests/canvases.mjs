// Canvases as other editors save them, made from a seed.

/** Numbers that a double, or a careless writer, would spell in another way. */
const NUMBERS = ["1.0", "2.50", "9007199254740993", "1e3", "-0.10", "12345678901234567890.123"];
const IDS = ["constructor", "__proto__", "a b", 'say "x"', "<b>", "ü", "x:y"];

export function generated(seed) {
  let state = seed * 7919;
  const below = (count) => {
    state = (state * 48271) % 2147483647;
    return state % count;
  };
  const pick = (items) => items[below(items.length)];
  const number = () => `@${pick(NUMBERS)}@`;
  const handlers = [
    { id: "h1", name: "left" },
    { id: "h2", name: "Right", tags: ["right", "also"] },
  ];
  const kinds = [
    () => ["custom", { label: "Plain" }, ["output"]],
    () => ["op_gte", { field: "total", value: pick(["500", 500]) }, ["true", "false"]],
    () => ["switch", { field: "kind", cases: [{ value: number(), tag: "one" }] }, ["one", "default"]],
    () => [
      "contract",
      { lang: "js", logic_rule: "'left'", conditions: [{ key: "limit", value: number() }], handlers },
      ["h1", "h2"],
    ],
    () => ["js", { logic_rule: "data.rate", key: "rate", opa_data: { rate: number() } }, [undefined]],
    () => [
      "extrinsic",
      { serviceTopic: "svc.save", timeout: "5", operationData: { id: number() }, meta: { retry: { attempts: 2 } } },
      [undefined, "_exception"],
    ],
    () => [
      "pluginNative",
      { subject_prefix: "inflow.cpu.p", request: "run", body: { list: [number(), null] } },
      [undefined],
    ],
    () => ["delay", { for: "2h" }, [undefined]],
    () => ["promissall", {}, [undefined]],
  ];
  const nodes = [{ id: "start", type: "startNode", position: { x: -300, y: 0 }, data: { title: "First" } }];
  const [edges, exits] = [[], [["start", undefined]]];
  for (let count = 0, size = 3 + below(9); count < size; count += 1) {
    const [type, data, handles] = pick(kinds)();
    const id = pick([count + 1, `n${count}`, IDS[count] ?? `n${count}`]);
    const position = below(4) ? { x: 260 * (count % 4), y: `@${170 * Math.floor(count / 4)}.50@` } : undefined;
    nodes.push({ id, type, position, data: { ...data, colour: "red" }, dimensions: { width: 140 }, events: {} });
    const [source, sourceHandle] = pick(exits);
    const tags = sourceHandle === "h1" && below(2) ? ["left"] : [];
    edges.push({
      id: `e${count}`,
      source,
      sourceHandle,
      target: id,
      label: pick(["", "next"]),
      data: { tags },
      animated: true,
    });
    exits.push(...handles.map((handle) => [id, handle]));
  }
  nodes.push({ id: "draft", type: pick(["no_such_type", "op_gt"]), data: { title: "Unfinished", weight: number() } });
  const lists = { nodes, edges, viewport: { zoom: number() } };
  const file = below(2) ? { id: "wrapped", title: "Wrapped", view_flow: lists, owner: number() } : lists;
  return (below(3) ? "" : "\uFEFF") + JSON.stringify(file, null, below(3)).replace(/"@([^"]*)@"/g, "$1");
}

// What a new rule can start as.

import claimSchema from "example:examples/expenses/claim.schema.json";
import policyTests from "example:examples/expenses/policy.test.yaml";
import policy from "example:examples/expenses/policy.xlsx";
import rates from "example:examples/rates/rates.csv";
import ratesTests from "example:examples/rates/rates.test.yaml";
import { call } from "../../api/client";
import { contentOf } from "../../api/files";
import type { Bundle, Edit, Files } from "../../api/types";

export interface Template {
  title: string;
  about: string;
  name: string;
  make(): Promise<Bundle>;
}

/** The first of the files is the rule. */
const of = (files: Files) => async (): Promise<Bundle> => ({
  files,
  paths: Object.keys(files).slice(0, 1),
  options: {},
});

async function newWorkbook(): Promise<Bundle> {
  const cells = [
    ["amount", "then tags"],
    ["> 500", "review"],
    ["<= 500", "approve"],
  ];
  const edits: Edit[] = [{ write: { sheet: "Rules", row: 1, column: 0, cells } }];
  return of((await call("post", "/v1/author/sheets", { body: { files: { "rule.xlsx": "" }, edits } })).files)();
}

const SCRIPT = `// \`input\` has the facts of one case. The last expression is the route that it takes.
input.amount > 500 ? "review" : "approve";
`;
const TYPED_SCRIPT = `// The function is given the facts of one case, and gives the route that it takes.
export default function (input: { amount: number }): string {
  return input.amount > 500 ? "review" : "approve";
}
`;
const POLICY = `package rule

# \`input\` has the facts of one case, and \`tags\` is the route that it takes.
tags := ["review"] if input.amount > 500

tags := ["approve"] if input.amount <= 500
`;

const FLOW = {
  nodes: [{ id: "start", type: "startNode", position: { x: 0, y: 0 }, data: { title: "Start" } }],
  edges: [],
};

export const TEMPLATES: Record<"examples" | "blanks" | "flows", Template[]> = {
  flows: [{ title: "Flow", about: "", name: "", make: of({ "new.json": `${JSON.stringify(FLOW, null, 2)}\n` }) }],
  examples: [
    {
      title: "Expenses policy",
      about: "How much of a claim is paid back, and who has to agree. It has formulas and several sheets.",
      name: "expenses",
      make: of({
        "policy.xlsx": contentOf(policy),
        "policy.test.yaml": contentOf(policyTests),
        "claim.schema.json": contentOf(claimSchema),
      }),
    },
    {
      title: "Shipping rates",
      about: "A fee for each country, total and weight, on one sheet.",
      name: "shipping",
      make: of({ "rates.csv": contentOf(rates), "rates.test.yaml": contentOf(ratesTests) }),
    },
  ],
  blanks: [
    { title: "Table", about: "A spreadsheet. It needs no programming.", name: "", make: newWorkbook },
    { title: "JavaScript", about: "For a programmer.", name: "", make: of({ "rule.js": SCRIPT }) },
    {
      title: "TypeScript",
      about: "For a programmer who wants types.",
      name: "",
      make: of({ "rule.ts": TYPED_SCRIPT }),
    },
    { title: "Rego", about: "For a policy of Open Policy Agent.", name: "", make: of({ "rule.rego": POLICY }) },
  ],
};

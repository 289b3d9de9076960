import type { components } from "./openapi";

export type Schemas = components["schemas"];
export type Files = Schemas["Files"];
export type Content = Files[string];
export type Finding = Schemas["Finding"] & Partial<Pick<Schemas["SheetFinding"], "closing_row">>;
export type Edit = Schemas["SheetEdit"];
export type Fact = Schemas["Fact"];
export type Me = Schemas["Me"];

/** The files of one rule or flow, and how they are read. */
export type Bundle = Required<Pick<Schemas["Upload"], "files" | "paths" | "options">> &
  Pick<Schemas["Upload"], "palettes" | "services"> & {
    /** The other files of a folder that a flow needs, and which of them are flows that it calls. They are never saved. */
    beside?: { files: Files; flows: string[] };
  };

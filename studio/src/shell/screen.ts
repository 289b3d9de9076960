import type { Schemas } from "../api/types";
import type { State, Workspace } from "../draft/workspace";
import type { Place } from "../places/place";
import type { Load } from "../ui/useLoad";
import type { Route } from "./route";

/** What each screen that is about no one rule is given. */
export interface SectionProps {
  place: Place;
  route: Route;
}

/** What each screen of a rule is given. */
export interface ScreenProps {
  workspace: Workspace;
  state: State;
  /** The draft's tests. They wait while it has a mistake. */
  tests: Load<Schemas["Tested"]>;
  route: Route;
  /** Shows her change beside someone else's that clashes with it. */
  onClash(): void;
}

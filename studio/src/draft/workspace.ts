// One rule as she works on it: her draft, its history of edits, and what the server last said of it.

import { call, connection } from "../api/client";
import { asDraft, formOf, isFlow, mainOf, sameContent, withFile } from "../api/files";
import { hasError } from "../api/findings";
import { Problem } from "../api/problem";
import type { Bundle, Content, Edit, Finding } from "../api/types";
import { besideOf } from "../flow/named";
import { mayCheck, type Place, type Source } from "../places/place";
import { Store } from "../store";
import { type Draft, keep, keptDraft, onChangeInOtherTab } from "./keeping";
import { draftOf, isChanged, rebased } from "./rebase";
import { changesRules, edited, type Sheet, withCells } from "./sheets";

/** A table's sheets as its file has them, and as they are with the pending edits. */
interface Grid {
  settled: readonly Sheet[];
  shown: readonly Sheet[];
}

export interface State {
  draft: Draft;
  grid?: Grid;
  findings?: Finding[];
  /** The files that the findings are about. They are current while this is the draft's bundle, with nothing pending. */
  checked?: Bundle;
  /** Why the server has not taken the latest change. */
  problem?: Problem;
  /** What someone else has made of the rule, if that clashes with her draft. */
  theirs?: Source;
  past: readonly Step[];
  future: readonly Step[];
}

/** A state of the table that undo can return to. */
export interface Step {
  draft: Draft;
  grid?: Grid;
  /** The first edit that led away from it. */
  edit?: Edit;
}

const MOST_STEPS = 200;
const PAUSE_AFTER = { table: 20, other: 300, opening: 100 };
const TRY_AGAIN_AFTER = 2_000;

const gridOf = (settled: readonly Sheet[], pending: readonly Edit[]): Grid => ({
  settled,
  shown: pending.reduce(edited, settled),
});

export const isCurrent = ({ draft, checked }: State): boolean => checked === draft.bundle && draft.pending.length === 0;

function hasSameTable(left: Bundle, right: Bundle): boolean {
  return mainOf(left) === mainOf(right) && sameContent(left.files[mainOf(left)], right.files[mainOf(right)]);
}

export class Workspace {
  readonly place: Place;
  readonly id: string;
  readonly state: Store<State>;
  #timer: number | undefined;
  #round: Promise<void> | undefined;
  /** Whether another tab made the last change. This one then keeps nothing, as it could be behind that tab. */
  #isFollowing = false;
  /** What the last change of a flow was one of, while a further one of those is to be undone with it. */
  #run: string | undefined;

  constructor(place: Place, id: string, draft: Draft) {
    this.place = place;
    this.id = id;
    this.state = new Store<State>({ draft, past: [], future: [] });
    connection.follow(() => connection.get() === "good" && this.#checkAfter(0));
    onChangeInOtherTab(place.owner, id, () => void this.#followOtherTab());
    void this.#check();
  }

  get #draft(): Draft {
    return this.state.get().draft;
  }

  get #isTable(): boolean {
    return formOf(mainOf(this.#draft.bundle)) === "table";
  }

  #set(changes: Partial<State>): void {
    this.state.set({ ...this.state.get(), ...changes });
  }

  /** Every change that is made in this tab comes through here, so each is kept and checked. */
  #change(draft: Draft, others: Partial<State> = {}): void {
    const isSame = hasSameTable(draft.bundle, this.#draft.bundle) && draft.pending === this.#draft.pending;
    const hadChanges = isChanged(this.#draft);
    this.#isFollowing = false;
    this.#set({ draft, problem: undefined, ...(isSame ? {} : { grid: undefined }), ...others });
    if (hadChanges || isChanged(draft)) void keep(this.place.owner, this.id, isChanged(draft) ? draft : undefined);
    this.#checkAfter(PAUSE_AFTER[this.#isTable ? "table" : "other"]);
  }

  #withStep(edit?: Edit): Pick<State, "past" | "future"> {
    this.#run = undefined;
    const { draft, grid, past } = this.state.get();
    return { past: [...past.slice(1 - MOST_STEPS), { draft, grid, edit }], future: [] };
  }

  /** Makes some edits to the table, which one undo takes back together. */
  edit(given: Edit | Edit[]): void {
    const edits = [given].flat();
    const { draft, grid, findings } = this.state.get();
    if (!grid || edits.length === 0 || !this.place.may("edit")) return;
    const shown = edits.reduce(edited, grid.shown);
    // Once rows have moved, what was found would point at other cells.
    const left = edits.every((own) => "write" in own) ? findings : undefined;
    const pending = [...draft.pending, ...edits];
    // What she brought may have needed mending before it could decide anything, and so be compared with.
    const isSound = draft.pending.length === 0 && !hasError(findings);
    const isSetUp = draft.isNew && draft.isBeingSetUp && isSound && edits.some((own) => changesRules(grid.shown, own));
    const start = isSetUp ? { base: { bundle: draft.bundle }, isBeingSetUp: false } : {};
    this.#change(
      { ...draft, ...start, pending },
      { grid: { ...grid, shown }, findings: left, ...this.#withStep(edits[0]) },
    );
  }

  /** Takes a step back or forwards, and gives the edit that this undoes or repeats. Tests are not touched. */
  travel(way: "past" | "future"): Edit | undefined {
    const { draft, grid, past, future } = this.state.get();
    const step = (way === "past" ? past : future).at(-1);
    if (!step) return undefined;
    this.#run = undefined;
    const [main, old] = [mainOf(draft.bundle), step.draft.bundle];
    const files = withFile(withFile(draft.bundle.files, main, undefined), mainOf(old), old.files[mainOf(old)]);
    const present: Step = { draft, grid, edit: step.edit };
    const history =
      way === "past"
        ? { past: past.slice(0, -1), future: [...future, present] }
        : { past: [...past, present], future: future.slice(0, -1) };
    const bundle = { ...draft.bundle, files, paths: old.paths };
    this.#change(
      { ...draft, bundle, pending: step.draft.pending },
      { grid: step.grid, findings: undefined, ...history },
    );
    return step.edit;
  }

  /** Gives up the last edit that the server has not made. That works even after a reload, when undo has no steps. */
  dropLastEdit(): void {
    const { draft, grid } = this.state.get();
    const pending = draft.pending.slice(0, -1);
    this.#change({ ...draft, pending }, { grid: grid && gridOf(grid.settled, pending), ...this.#withStep() });
  }

  setFile(name: string, content: Content | undefined): void {
    const { bundle } = this.#draft;
    this.#change({ ...this.#draft, bundle: { ...bundle, files: withFile(bundle.files, name, content) } });
  }

  /** Gives a flow's file another text. What was found stays on its steps until it has been checked again. */
  draw(text: string, run?: string): void {
    const { bundle } = this.#draft;
    const step = run !== undefined && run === this.#run ? {} : this.#withStep();
    this.#run = run;
    this.#change({ ...this.#draft, bundle: { ...bundle, files: { ...bundle.files, [mainOf(bundle)]: text } } }, step);
  }

  /** Has a flow checked and tested again, as the rules that it names may have changed. */
  checkAgain(): void {
    if (isCurrent(this.state.get())) this.#set({ draft: { ...this.#draft, bundle: { ...this.#draft.bundle } } });
    this.#checkAfter(0);
  }

  /** Puts other files in the draft's place. Undo brings its table back. */
  replace(bundle: Bundle): void {
    this.#change({ ...this.#draft, bundle, pending: [] }, { findings: undefined, ...this.#withStep() });
  }

  /** Goes on from another source, with these files. Undo ends here, or it could take back someone else's change. */
  startFrom(base: Source, bundle: Bundle = base.bundle, pending: readonly Edit[] = []): void {
    const others = { theirs: undefined, findings: undefined, past: [], future: [] };
    this.#change({ ...draftOf(base, false), bundle, pending }, others);
  }

  markSent(sent: Source | undefined): void {
    this.#change({ ...this.#draft, sent });
  }

  markSaved(bundle: Bundle): void {
    this.#change({ ...this.#draft, base: { bundle }, isNew: false });
  }

  /** Reads the rule again. It gives false if someone else's change clashes with hers. */
  async catchUp(): Promise<boolean> {
    const now = await this.place.current(this.id);
    const [old, draft] = [this.#draft, rebased(this.#draft, now)];
    if (!draft) this.#set({ theirs: now });
    else if (hasSameTable(draft.bundle, old.bundle)) {
      this.#change({ ...draft, pending: old.pending }, { theirs: undefined });
    } else this.#change(draft, { theirs: undefined, findings: undefined, past: [], future: [] });
    return draft !== undefined;
  }

  /** Gives the files once every edit is in them. */
  async settle(): Promise<Bundle> {
    while (this.#draft.pending.length) {
      await this.#check();
      const { problem } = this.state.get();
      if (problem) throw problem;
    }
    return this.#draft.bundle;
  }

  async #followOtherTab(): Promise<void> {
    const kept = await keptDraft(this.place.owner, this.id);
    const now = kept ? undefined : await this.place.current(this.id).catch(() => undefined);
    const draft = kept ?? (now && draftOf(now, false));
    if (!draft || JSON.stringify(draft) === JSON.stringify(this.#draft)) return;
    this.#isFollowing = true;
    this.#set({ draft, grid: undefined, findings: undefined, past: [], future: [] });
    this.#checkAfter(PAUSE_AFTER.other);
  }

  #checkAfter(pause: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#check(), pause);
  }

  /** One request is under way at a time. What she changes meanwhile goes with the next. */
  #check(): Promise<void> {
    this.#round ??= this.#ask().then(
      (wasNeeded) => {
        this.#round = undefined;
        if (!wasNeeded) return;
        this.#set({ problem: undefined });
        // A table that has just come is drawn before the server is set to prove it.
        this.#checkAfter(this.state.get().checked ? 0 : PAUSE_AFTER.opening);
      },
      (thrown) => {
        const problem = Problem.of(thrown);
        this.#round = undefined;
        this.#set({ problem });
        if (problem.mayPass && connection.get() === "good") this.#checkAfter(TRY_AGAIN_AFTER);
      },
    );
    return this.#round;
  }

  async #ask(): Promise<boolean> {
    const state = this.state.get();
    const { bundle, pending } = state.draft;
    if (this.#isTable && !state.grid) {
      // The cells come first, so that a large table shows before it is proved.
      const { sheets } = await call("post", "/v1/author/sheets", { body: { ...asDraft(bundle), cells: true } });
      if (hasSameTable(bundle, this.#draft.bundle)) this.#set({ grid: gridOf(withCells(sheets), this.#draft.pending) });
    } else if (isCurrent(state) && state.findings) {
      return false;
    } else if (state.grid) {
      await this.#askOfTable(bundle, pending, state.grid);
    } else if (!(await this.#borrowFor(bundle))) {
      const checked = mayCheck(this.place)
        ? await call("post", "/v1/author/check", { body: asDraft(bundle) })
        : undefined;
      if (bundle === this.#draft.bundle) this.#set({ findings: checked?.findings ?? [], checked: bundle });
    }
    return true;
  }

  /** Has the draft of a flow in a folder come with what it needs of that. It gives true if the draft is now another. */
  async #borrowFor(bundle: Bundle): Promise<boolean> {
    if (!this.place.isFolder || !isFlow(bundle)) return false;
    const beside = await besideOf(this.place, bundle);
    const isSame = JSON.stringify(beside) === JSON.stringify(bundle.beside);
    if (!isSame && bundle === this.#draft.bundle)
      this.#set({ draft: { ...this.#draft, bundle: { ...bundle, beside } } });
    return bundle !== this.#draft.bundle;
  }

  async #askOfTable(sent: Bundle, edits: readonly Edit[], grid: Grid): Promise<void> {
    const reply = await call("post", "/v1/author/sheets", {
      body: { ...asDraft(sent), edits: [...edits], check: true },
    });
    const now = this.#draft;
    // She may have undone some of it meanwhile.
    if (!hasSameTable(sent, now.bundle) || edits.some((edit, place) => now.pending[place] !== edit)) return;
    const pending = now.pending.slice(edits.length);
    const findings = pending.every((own) => "write" in own) ? (reply.findings ?? []) : undefined;
    const bundle = edits.length ? { ...now.bundle, files: { ...now.bundle.files, ...reply.files } } : now.bundle;
    const told = {
      grid: gridOf(withCells(reply.sheets, grid.shown), pending),
      findings,
      checked: sent === now.bundle ? bundle : undefined,
    };
    if (edits.length === 0) this.#set(told);
    else if (this.#isFollowing) this.#set({ ...told, draft: { ...now, bundle, pending } });
    else this.#change({ ...now, bundle, pending }, told);
  }
}

import { Component, type ReactNode } from "react";
import { Empty } from "../ui/Notice";

/** Stands in for a screen that could not be loaded or drawn, as when the host went away or was upgraded meanwhile. */
export class Fence extends Component<{ children: ReactNode }, { hasFailed: boolean }> {
  override state = { hasFailed: false };

  static getDerivedStateFromError(): { hasFailed: boolean } {
    return { hasFailed: true };
  }

  override render(): ReactNode {
    if (!this.state.hasFailed) return this.props.children;
    return (
      <Empty title="This screen could not be shown">
        <p>Your draft is kept. Load the page again to go on with it.</p>
        <button type="button" className="primary" onClick={() => location.reload()}>
          Load again
        </button>
      </Empty>
    );
  }
}

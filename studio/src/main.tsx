import { createRoot } from "react-dom/client";
import { begin } from "./session/begin";
import { App } from "./shell/App";

const root = document.getElementById("studio");
if (root) createRoot(root).render(<App />);
void begin();

import { createRoot } from "react-dom/client";
import "uplot/dist/uPlot.min.css";
import { adoptKey } from "./data/api";
import { App } from "./shell/App";
import { applyTheme } from "./shell/theme";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/parts.css";
import "./styles/views.css";

adoptKey();
applyTheme();
createRoot(document.getElementById("root") as HTMLElement).render(<App />);

import { render } from "preact";
import "uplot/dist/uPlot.min.css";
import "./style/theme.css";
import "./style/layout.css";
import "./style/controls.css";
import "./style/figures.css";
import { Shell } from "./shell";

const root = document.getElementById("root");
if (root) render(<Shell />, root);

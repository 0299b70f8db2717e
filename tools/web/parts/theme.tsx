import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";

const STORAGE_KEY = "heddle.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

interface Theme {
  dark: boolean;
  toggle: () => void;
}

export const ThemeContext = createContext<Theme>({ dark: false, toggle: () => undefined });

// It follows the system's theme, except while the viewer has chosen the other one.
export function useThemeChoice(): Theme {
  const [system, setSystem] = useState(systemIsDark.matches);
  const [chosen, setChosen] = useState(() => localStorage.getItem(STORAGE_KEY));
  useEffect(
    () => systemIsDark.addEventListener("change", () => setSystem(systemIsDark.matches)),
    [],
  );
  const dark = chosen === null ? system : chosen === "dark";
  // Before the children draw, as canvases read their colours from the style.
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  const toggle = () => {
    const next = dark !== system ? null : dark ? "light" : "dark";
    if (next === null) localStorage.removeItem(STORAGE_KEY);
    else localStorage.setItem(STORAGE_KEY, next);
    setChosen(next);
  };
  return { dark, toggle };
}

export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export function ThemeSwitch() {
  const { dark, toggle } = useContext(ThemeContext);
  const label = `Switch to the ${dark ? "light" : "dark"} theme`;
  return (
    <button class="quiet" onClick={toggle} aria-label={label} title={label}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <circle cx="8" cy="8" r="6.2" fill="none" stroke="currentColor" stroke-width="1.4" />
        <path d="M8 2a6 6 0 0 1 0 12z" fill="currentColor" />
      </svg>
    </button>
  );
}

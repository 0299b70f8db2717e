// What a page shows is all in its address, so any view can be linked to.
import { type ComponentChildren, createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";

// An empty value stands for the default, and is left out.
export type Parameters = Record<string, string | number>;

export const AddressContext = createContext(new URL(location.href));

export function useBrowserAddress(): URL {
  const [address, setAddress] = useState(() => new URL(location.href));
  useEffect(() => addEventListener("popstate", () => setAddress(new URL(location.href))), []);
  return address;
}

export function withParameters(path: string, parameters: Parameters): string {
  const given = Object.entries(parameters).filter(([, value]) => value !== "" && value !== 0);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  return given.length === 0 ? path : `${path}?${query.toString()}`;
}

export function go(to: string, how: "pushState" | "replaceState" = "pushState") {
  const from = location.pathname;
  history[how](null, "", to);
  if (location.pathname !== from) scrollTo(0, 0);
  dispatchEvent(new PopStateEvent("popstate"));
}

// The present address, with these parameters changed.
export function changed(parameters: Parameters): string {
  const present = Object.fromEntries(new URLSearchParams(location.search));
  return withParameters(location.pathname, { ...present, ...parameters });
}

export function useParameter(name: string, usual = ""): string {
  return useContext(AddressContext).searchParams.get(name) ?? usual;
}

// The first of the choices, unless the address names another.
export function useChoice(name: string, choices: readonly string[]): string {
  const value = useParameter(name);
  return choices.includes(value) ? value : (choices[0] ?? "");
}

interface LinkProps {
  to: string;
  current?: boolean;
  class?: string;
  title?: string;
  children: ComponentChildren;
}

export function Link({ to, current, ...rest }: LinkProps) {
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
  };
  return <a href={to} aria-current={current ? "page" : undefined} onClick={follow} {...rest} />;
}

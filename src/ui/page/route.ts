// Where the page is, kept in the address so that Back and reload work.
import { useEffect, useState } from 'preact/hooks';

export interface Route {
  view: string;
  /** A save's id, or a run's folder. */
  item?: string;
  tab?: string;
  /** The save that `item` is compared with, or `commit`. */
  against?: string;
}

export function hrefOf(route: Route): string {
  return `#${new URLSearchParams(Object.entries<string | undefined>({ ...route }).flatMap(([key, value]) => (value ? [[key, value]] : [])))}`;
}

const present = (): Route => ({ view: 'saves', ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });

export function go(route: Route, { isReplacing = false } = {}): void {
  if (isReplacing) location.replace(hrefOf(route));
  else location.assign(hrefOf(route));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(present);
  useEffect(() => {
    const update = (): void => setRoute(present());
    addEventListener('hashchange', update);
    return () => removeEventListener('hashchange', update);
  }, []);
  return route;
}

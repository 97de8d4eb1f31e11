// Text from a model reaches the page only as text nodes, never as markup.
export type Child = Node | string | false | undefined;
type Attributes = Record<string, string | number>;

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

function furnish<T extends Element>(element: T, attributes: Attributes, children: Child[]): T {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  fill(element, ...children);
  return element;
}

export function html<K extends keyof HTMLElementTagNameMap>(tag: K, attributes: Attributes = {}, ...children: Child[]) {
  return furnish(document.createElement(tag), attributes, children);
}

export function svg<K extends keyof SVGElementTagNameMap>(tag: K, attributes: Attributes = {}, ...children: Child[]) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(label: string, action: () => void): HTMLButtonElement {
  const element = html("button", { type: "button" }, label);
  element.addEventListener("click", action);
  return element;
}

/** A definition list of the terms that have any values. */
export function facts(entries: Record<string, Child[]>, className = "facts"): HTMLDListElement {
  const rows = Object.entries(entries).filter(([, values]) => values.some(Boolean));
  const row = (term: string, values: Child[]) =>
    html("div", {}, html("dt", {}, term), ...values.map((value) => value && html("dd", {}, value)));
  return html("dl", { class: className }, ...rows.map(([term, values]) => row(term, values)));
}

export function code(text: string): HTMLElement {
  return html("code", {}, text);
}

export function setOptions(select: HTMLSelectElement, values: readonly string[]): void {
  fill(select, ...values.map((value) => new Option(value)));
}

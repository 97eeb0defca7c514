// Building the page. Text only ever becomes text nodes, so nothing stored can turn into markup.
'use strict';

/** @type {(children: Child) => (Node | string)[]} */
const nodes = (children) => {
  if (Array.isArray(children)) return children.flatMap(nodes);
  if (children instanceof Node) return [children];
  return children === false || children == null ? [] : [String(children)];
};

/**
 * An element from `tag.class.class`, its attributes and listeners, and its children.
 * @type {(name: string, attributes?: Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>, ...children: Child[]) => HTMLElement}
 */
const h = (name, attributes = {}, ...children) => {
  const [tag = 'div', ...classes] = name.split('.');
  const space = ['svg', 'rect', 'title'].includes(tag) ? 'http://www.w3.org/2000/svg' : 'http://www.w3.org/1999/xhtml';
  const element = /** @type {HTMLElement} */ (document.createElementNS(space, tag));
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(key, (event) => attempt(() => value(event)));
    else if (value !== undefined && value !== false) element.setAttribute(key, value === true ? '' : String(value));
  }
  element.append(...nodes(children));
  return element;
};

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

let toastTimer = 0;
/** @type {(message: string) => void} */
const toast = (message) => {
  byId('toast').textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId('toast').replaceChildren(), 8000);
};

/** @type {(error: unknown) => string} */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @type {(work: () => unknown) => Promise<void>} */
const attempt = async (work) => {
  try {
    await work();
  } catch (error) {
    toast(messageOf(error));
  }
};

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
const card = (title, ...children) => h('section.card', {}, title && h('h2', {}, title), children);
/** @type {(items: Child[], ifEmpty?: Child) => Child} */
const list = (items, ifEmpty) => (items.length ? h('ul.list', {}, items.map((item) => h('li', {}, item))) : h('p', {}, ifEmpty));
/** @type {(text: Child, tone?: string) => HTMLElement} */
const badge = (text, tone = 'plain') => h(`span.badge.${tone}`, {}, text);
/** @type {(...children: Child[]) => HTMLElement} */
const muted = (...children) => h('span.muted', {}, children);
/** @type {(text: string) => HTMLElement} */
const code = (text) => h('code', {}, text);
/** @type {(label: string, click: () => unknown, primary?: boolean) => HTMLElement} */
const button = (label, click, primary) => h(primary ? 'button.primary' : 'button', { type: 'button', click }, label);
/** @type {(pairs: [string, Child][]) => HTMLElement} */
const facts = (pairs) => h('dl', {}, pairs.filter(([, value]) => nodes(value).length).map(([name, value]) => [h('dt', {}, name), h('dd', {}, value)]));
/** @type {(time: string) => string} */
const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
/** @type {(text: string, length: number) => string} */
const clip = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);
/** @type {(number: number, noun: string) => string} */
const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? '' : 's'}`;

/** @type {(label: string, name: string, value?: string, options?: { type?: string, choices?: string[], wide?: boolean, required?: boolean }) => HTMLElement} */
const field = (label, name, value = '', { type = 'text', choices, wide, required } = {}) => {
  const control = () => {
    if (choices) return h('select', { name }, choices.map((choice) => h('option', { value: choice, selected: choice === value }, choice || 'any')));
    if (type === 'textarea') return h('textarea', { name, required, rows: 8 }, value);
    return h('input', type === 'checkbox' ? { name, type, checked: Boolean(value) } : { name, type, value, required });
  };
  return h(type === 'checkbox' ? 'label.check' : wide ? 'label.wide' : 'label', {}, h('span', {}, label), control());
};

/**
 * A form that never submits, since a host's sandboxed frame may forbid that.
 * @type {(action: string, send: (fields: Fields) => unknown, ...controls: Child[]) => HTMLElement}
 */
const form = (action, send, ...controls) => {
  const go = () => element.reportValidity() && send(/** @type {Fields} */ (Object.fromEntries(new FormData(element))));
  /** @type {(event: Event) => unknown} */
  const keydown = (event) => {
    if (!(event instanceof KeyboardEvent && event.key === 'Enter' && !event.isComposing && event.target instanceof HTMLInputElement)) return;
    event.preventDefault();
    return go();
  };
  const element = /** @type {HTMLFormElement} */ (h('form', { keydown, input: () => element.setAttribute('data-edited', '') }, controls, button(action, go, true)));
  return element;
};

/**
 * Shows what would happen, and resolves to whether the user agreed.
 * @type {(title: string, action: string, ...body: Child[]) => Promise<boolean>}
 */
const ask = (title, action, ...body) => {
  const dialog = /** @type {HTMLDialogElement} */ (byId('dialog'));
  const choices = [h('button', { type: 'button', autofocus: true, click: () => dialog.close('') }, 'Cancel'), button(action, () => dialog.close('yes'), true)];
  dialog.replaceChildren(...nodes([h('h2', { id: 'dialog-title' }, title), body, h('div.row.buttons', {}, choices)]));
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener('close', () => resolve(dialog.returnValue === 'yes'), { once: true }));
};

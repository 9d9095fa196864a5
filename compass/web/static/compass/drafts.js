// Keeps what is typed or ticked in any form that posts, in the browser's storage, until it is sent or discarded.
// A draft is stored under its form's address and hidden fields, so it can return only to the thing that it was meant for.

const KEPT_FOR_MS = 7 * 24 * 60 * 60 * 1000;
const FORMS = "form[hx-post]";
const PREFIX = `draft ${document.getElementById("page").dataset.user} `;

const restored = new WeakSet();

const isChoice = (field) => field.matches("[type=radio], [type=checkbox]");
const nameOf = (field) => (isChoice(field) ? `${field.name}=${field.value}` : field.name);
const valueOf = (field) => (isChoice(field) ? field.checked : field.value);
const defaultOf = (field) => (isChoice(field) ? field.defaultChecked : field.defaultValue);
const fieldsOf = (form) => [...form.querySelectorAll(":is(textarea, input)[name]:not([type=hidden])")];
const draftedFieldsOf = (form) => fieldsOf(form).filter((field) => !field.matches("[type=password], [data-secret]"));
const storedKeys = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
const read = (key) => JSON.parse(localStorage.getItem(key));

function keyOf(form) {
  const hidden = [...form.querySelectorAll("[type=hidden]")].map(({ name, value }) => [name, value]);
  return `${PREFIX}${form.getAttribute("hx-post")}?${new URLSearchParams(hidden)}`;
}

function setValue(field, value) {
  if (valueOf(field) !== value) field[isChoice(field) ? "checked" : "value"] = value;
}

function save(form) {
  const changed = draftedFieldsOf(form).filter((field) => valueOf(field) !== defaultOf(field));
  if (changed.every((field) => field.matches("[data-stays]"))) return localStorage.removeItem(keyOf(form));
  const values = Object.fromEntries(changed.map((field) => [nameOf(field), valueOf(field)]));
  const { keep, lastSeen } = form.closest("[data-keep]")?.dataset ?? {};
  localStorage.setItem(keyOf(form), JSON.stringify({ values, keep, lastSeen, savedAt: Date.now() }));
}

function restore(form, fields = draftedFieldsOf(form)) {
  const draft = read(keyOf(form));
  for (const field of fields) {
    setValue(field, draft?.values[nameOf(field)] ?? defaultOf(field));
    restored.add(field);
  }
}

// Fills the fields that are new on the page. One that already holds something was typed in before this script ran.
export function restoreDrafts() {
  for (const form of document.querySelectorAll(FORMS)) {
    const fields = draftedFieldsOf(form).filter((field) => !restored.has(field) && valueOf(field) === defaultOf(field));
    if (fields.length) restore(form, fields);
  }
}

// The `data-keep` and `data-last-seen` of each item that has a draft, on this page or not, the latest draft first.
export function draftedItems() {
  return storedKeys().map(read).filter(({ keep }) => keep).sort((one, other) => other.savedAt - one.savedAt);
}

// Notes what a form holds as it is sent. The function returned clears just that, and leaves what was typed since.
export function noteSent(form) {
  const sent = new Map(fieldsOf(form).map((field) => [field, valueOf(field)]));
  return () => {
    for (const [field, value] of sent) {
      if (field.matches("[data-stays]")) continue;
      if (valueOf(field) === value) setValue(field, defaultOf(field));
      else if (!isChoice(field) && field.value.startsWith(value)) field.setRangeText("", 0, value.length);
    }
    save(form);
  };
}

export function discardDrafts(item) {
  for (const key of storedKeys()) if (read(key).keep === item.dataset.keep) localStorage.removeItem(key);
  for (const form of item.querySelectorAll(FORMS)) restore(form);
}

document.addEventListener("input", ({ target: { form } }) => form?.matches(FORMS) && save(form));

document.addEventListener("submit", ({ target }) => {
  if (target.matches("[data-sign-out]")) for (const key of storedKeys()) localStorage.removeItem(key);
});

// Another tab has changed or sent the draft.
addEventListener("storage", ({ key }) => {
  for (const form of document.querySelectorAll(FORMS)) if (keyOf(form) === key) restore(form);
});

for (const key of storedKeys()) if (Date.now() - read(key).savedAt > KEPT_FOR_MS) localStorage.removeItem(key);
restoreDrafts();

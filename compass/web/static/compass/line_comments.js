// Comments on the lines of a diff. They are kept as JSON in one field of the review's form, which drafts.js saves and clears.
// Each has its line's text, so that after a push it shows on that line only if the line is still the same.

const QUOTED = 400;

const field = document.querySelector("#review [name=comments]");
const drafted = document.getElementById("drafted");
const editors = new Map(); // By the key of each one's comment.

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const keyOf = ({ path, side, line, text }) => JSON.stringify([path, side, line, text]);
const stored = () => JSON.parse(field.value || "[]");

function placeOf(row) {
  const { old, new: line } = row.dataset;
  const code = row.firstElementChild.cloneNode(true);
  for (const mark of code.querySelectorAll(".invisible")) mark.remove();
  const text = [...code.textContent.trim()].slice(0, QUOTED).join("");
  return { path: row.closest("[data-path]").dataset.path, side: line ? "new" : "old", line: Number(line || old), text };
}

function rowOf(comment) {
  const file = [...document.querySelectorAll("[data-path]")].find((each) => each.dataset.path === comment.path);
  const row = file?.querySelector(`[data-${comment.side}="${comment.line}"]`);
  return row && keyOf(placeOf(row)) === keyOf(comment) ? row : null;
}

function store(place, body) {
  const others = stored().filter((each) => keyOf(each) !== keyOf(place));
  const all = body.trim() ? [...others, { ...place, body }] : others;
  field.value = all.length ? JSON.stringify(all) : "";
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function editorOf(place) {
  if (editors.has(keyOf(place))) return editors.get(keyOf(place));
  const text = make("textarea", { ariaLabel: `Comment on line ${place.line} of ${place.path}`, placeholder: "Comment on this line" });
  const quote = make("small", { className: "clip", textContent: `${place.path}:${place.line} ${place.text}` });
  const editor = make("section", { className: "line-comment" });
  editor.append(quote, text, make("small", { className: "hint", textContent: "It is sent with your review. Empty it to drop it." }));
  text.addEventListener("input", () => (store(place, text.value), count()));
  text.addEventListener("blur", () => document.hasFocus() && !text.value.trim() && setTimeout(showComments));
  text.addEventListener("keydown", (event) => {
    const leaves = event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey));
    if (!leaves || !rowOf(place)) return;
    event.preventDefault();
    focusRow(rowOf(place));
  });
  editors.set(keyOf(place), editor);
  return editor;
}

function count() {
  const { length } = stored();
  drafted.dataset.count = length ? `${length} line comment${length > 1 ? "s go" : " goes"} with it.` : "";
}

export function focusRow(row) {
  if (!row) return;
  row.tabIndex = -1;
  row.focus();
}

export function commentOn(row) {
  if (!row.dataset.old && !row.dataset.new) return;
  const editor = editorOf(placeOf(row));
  row.after(editor);
  editor.querySelector("textarea").focus();
}

// Puts each drafted comment under its line. One whose line is not on screen goes beside the review, with its quote.
export function showComments() {
  const comments = new Map(stored().map((each) => [keyOf(each), each]));
  for (const [key, editor] of editors) {
    const text = editor.querySelector("textarea");
    if (comments.has(key) || (text === document.activeElement && !text.value.trim())) continue;
    editors.delete(key);
    editor.remove();
  }
  for (const { body, ...place } of comments.values()) {
    const [editor, row] = [editorOf(place), rowOf(place)];
    const text = editor.querySelector("textarea");
    if (text.value !== body) text.value = body;
    if (text === document.activeElement) continue;
    if (row && row.nextElementSibling !== editor) row.after(editor);
    else if (!row && editor.parentElement !== drafted) drafted.append(editor);
  }
  count();
}

// A comment that changed while the review was on its way would keep the whole field, and so send the others twice.
field.form.addEventListener("htmx:beforeSend", ({ detail: { xhr } }) => {
  const sent = new Set(stored().map((each) => JSON.stringify(each)));
  xhr.addEventListener("loadend", () => {
    if (xhr.status !== 200) return;
    for (const { body, ...place } of stored()) if (sent.has(JSON.stringify({ ...place, body }))) store(place, "");
    showComments();
  });
});
addEventListener("storage", showComments);

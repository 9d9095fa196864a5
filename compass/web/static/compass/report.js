// Copies the report as Markdown.

const button = document.getElementById("copy-report");

button?.addEventListener("click", () => {
  // From a field, the copy is plain text. Unlike the clipboard API, this also works on a plain http address.
  const field = document.getElementById("markdown");
  field.hidden = false;
  field.select();
  const copied = document.execCommand("copy");
  field.hidden = true;
  button.focus();
  document.getElementById("copied").textContent = copied ? "Copied" : "This browser did not allow the copy.";
});

// Conveniences only: every page works without them.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);

// A key presses the control with that data-key: the one in the item that has the focus, else the page's own.
document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, textarea, select");
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) return event.target.form?.requestSubmit();
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || (typing && event.key !== "Escape")) return;
  // On an Arabic keyboard no key gives a Latin letter, and on a French one no digit comes without Shift.
  const engraved = event.code.match(/^(?:Key|Digit)(.)$/)?.[1];
  const key = (engraved && !/^[a-z0-9/]$/i.test(event.key) ? engraved : event.key).toLowerCase();
  const item = event.target.closest("[data-item]");
  if (key === "j" || key === "k") {
    const items = all("[data-item]");
    return items[item ? items.indexOf(item) + (key === "j" ? 1 : -1) : 0]?.focus();
  }
  const controls = all("[data-key]").filter((each) => each.dataset.key === key);
  const control = controls.find((each) => [item, null].includes(each.closest("[data-item]")));
  if (!control) return typing && event.target.blur();
  event.preventDefault();
  if (control.matches("input")) return control.select();
  control.click();
  if (control.matches("summary")) control.parentElement.querySelector("select, input:not([type=hidden])").focus();
});

// A finding lights up its words.
for (const finding of all("[data-finding]")) {
  const light = (lit) => () => {
    for (const mark of all("mark[data-findings]", finding.closest(".stack"))) {
      mark.classList.toggle("lit", lit && mark.dataset.findings.split(" ").includes(finding.dataset.finding));
    }
  };
  for (const type of ["mouseenter", "focusin"]) finding.addEventListener(type, light(true));
  finding.addEventListener("focusin", () => {
    const [text, mark] = [one(".text"), one("mark.lit")];
    if (mark) text.scrollTop += mark.getBoundingClientRect().top - text.getBoundingClientRect().top - text.clientHeight / 2;
  });
  for (const type of ["mouseleave", "focusout"]) finding.addEventListener(type, light(false));
}

// Selected words go into the form for a finding or a field.
if (one(".selection")) {
  let selected = null;
  document.addEventListener("selectionchange", () => {
    const selection = getSelection();
    const range = selection.rangeCount && selection.getRangeAt(0);
    if (!range || !one(".text").contains(range.commonAncestorContainer) || !range.toString().trim()) return;
    // Kept when the selection ends, as a tap on a button ends it before the click arrives.
    const before = new Range();
    before.setStart(one(".text"), 0);
    before.setEnd(range.startContainer, range.startOffset);
    selected = { words: range.toString().trim().replace(/\s+/g, " "), start: [...before.toString()].length };
    one(".selection span").textContent = `“\u2068${selected.words.slice(0, 30)}\u2069” is the`;
    for (const button of all("[data-words]")) button.disabled = false;
  });
  for (const button of all("[data-words]")) {
    button.addEventListener("click", () => {
      const name = button.dataset.words;
      const fields = one(name === "value" ? "#field-form" : "#finding-form").elements;
      fields[`${name}_words`].value = selected.words;
      fields[`${name}_start`].value = selected.start;
      fields[name].closest("details")?.setAttribute("open", "");
      if (name === "value") fields.value.value = selected.words;
      fields[name === "value" ? "field" : name].focus();
    });
  }
  one(".text").addEventListener("pointerdown", () => document.activeElement.blur());
}
one("#field-form select")?.addEventListener("change", ({ target }) => {
  const fields = target.form.elements;
  if (!fields.value_words.value) fields.value.value = target.selectedOptions[0].dataset.value;
});
if (one(".actions") && !one("[autofocus], [role=alert]")) {
  (document.getElementById(location.hash.slice(1)) ?? one("[data-item]")).focus({ preventScroll: true });
}

// A second press while a correction is on its way would only meet a conflict with the first.
let sending = false;
addEventListener("pageshow", () => (sending = false));
document.addEventListener("submit", (event) => {
  if (!event.target.elements.version) return;
  if (sending) event.preventDefault();
  sending = true;
});

for (const form of all(".drop")) {
  form.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.add("over");
  });
  form.addEventListener("dragleave", () => form.classList.remove("over"));
  form.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    form.classList.remove("over");
    form.elements.files.files = event.dataTransfer.files;
    form.querySelector(".primary").focus();
  });
}

// The query editor numbers its lines, and puts the caret on a syntax error.
for (const editor of all(".code textarea")) {
  const gutter = editor.previousElementSibling;
  const number = (wrong) => {
    const numbers = editor.value.split("\n").map((_, at) => (at + 1 === wrong ? `<b>${at + 1}</b>` : at + 1));
    gutter.innerHTML = numbers.join("\n");
  };
  const line = Number(editor.dataset.errorLine);
  number(line);
  editor.addEventListener("input", () => number(0));
  editor.addEventListener("scroll", () => (gutter.scrollTop = editor.scrollTop));
  if (line) {
    const above = editor.value.split("\n").slice(0, line - 1);
    const caret = above.join("").length + above.length + Number(editor.dataset.errorColumn) - 1;
    editor.setSelectionRange(caret, caret);
    editor.focus();
  }
}

for (const link of all("[data-copy]")) {
  link.addEventListener("click", async (event) => {
    if (!navigator.clipboard) return; // over plain HTTP, following the link puts it in the address bar
    event.preventDefault();
    await navigator.clipboard.writeText(link.href);
    link.textContent = "Link copied";
  });
}

for (const time of all("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

// Small parts that the page uses throughout.

function panel(heading, ...children) {
  return make("section.panel", make("h3", heading), ...children);
}

function button(text, action) {
  const element = make("button", text);
  element.addEventListener("click", action);
  return element;
}

/** Let the keyboard reach a box that may scroll. While it can, the arrow keys are its own. */
function scrollable(element, label) {
  element.classList.add("scrollable");
  return Object.assign(element, { tabIndex: 0, role: "group", ariaLabel: label });
}

/** Scroll a box to something in it, and leave the page where it is. */
function reveal(item, box = item.parentElement) {
  const inner = item.getBoundingClientRect();
  const outer = box.getBoundingClientRect();
  const [top, left] = [inner.top - outer.top, inner.left - outer.left];
  if (top < 0 || top + inner.height > box.clientHeight) box.scrollTop += top - box.clientHeight / 3;
  if (left < 0 || left + inner.width > box.clientWidth) box.scrollLeft += left - box.clientWidth / 3;
}

async function copyText(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page on plain http has no `navigator.clipboard`.
    const focused = document.activeElement;
    const field = Object.assign(make("textarea"), { value: text, style: "position: fixed; opacity: 0" });
    document.body.append(field);
    field.select();
    const copied = document.execCommand("copy");
    field.remove();
    focused.focus({ preventScroll: true });
    return copied;
  }
}

function copyButton(label, getText) {
  const element = button(label, async () => {
    element.textContent = (await copyText(getText())) ? "Copied ✓" : "The browser refused";
    setTimeout(() => (element.textContent = label), 2500);
  });
  element.classList.add("copy");
  element.ariaLive = "polite";
  return element;
}

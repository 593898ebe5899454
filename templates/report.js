// The page: its address, the list of scenarios, the keyboard and the theme.
//
// `place` is all that the reader has chosen. Every action changes it with `go`, which draws the
// page from it and writes it into the address. So a link, a reload and Back all work alike.

const detail = document.querySelector("#detail");
const search = document.querySelector("#search");
const filters = [...document.querySelectorAll("#filters button")];
const entries = [...document.querySelectorAll("#scenarios a")];
const packed = document.querySelectorAll("script.batch");
const batchSize = Number(document.body.dataset.batchSize);
const batches = [];
const NOWHERE = { scenario: "", step: "", search: "", show: "" };
let place = NOWHERE;
let chosen = null;
let player = null;

// The address

function addressOf(wanted) {
  return `#${new URLSearchParams(Object.entries(wanted).filter(([, value]) => value))}`;
}

function placeInAddress() {
  const hash = location.hash.slice(1);
  if (/^\d+$/.test(hash)) return { ...NOWHERE, scenario: entries[hash - 1]?.dataset.id ?? hash };
  const members = new URLSearchParams(hash);
  return Object.fromEntries(Object.keys(NOWHERE).map((name) => [name, members.get(name) ?? ""]));
}

function writeAddress(asNewEntry) {
  try {
    history[asNewEntry ? "pushState" : "replaceState"](null, "", addressOf(place));
  } catch {
    // Safari refuses when a key that is held down makes too many changes. The next one catches up.
  }
}

/** Go to a place. Only with `remembered` does Back return to the present one. */
function go(changes, { remembered = false, focus = false } = {}) {
  const before = place;
  place = { ...place, ...changes };
  const shown = applyFilters();
  let entry = entries.find((each) => each.dataset.id === place.scenario);
  // A search or a filter moves on from a scenario that it hides. A link is followed as it is.
  if (!place.scenario || !("scenario" in changes || shown.includes(entry))) {
    entry = shown[0];
    place = { ...place, scenario: entry?.dataset.id ?? "", step: "" };
  }
  writeAddress(remembered && addressOf(place) !== addressOf(before));
  choose(entry, focus);
}

// The list

function applyFilters() {
  const fold = (text) => text.normalize().toLowerCase();
  const words = fold(place.search).split(/\s+/);
  for (const entry of entries) {
    const isWarned = entry.classList.contains("warned");
    const text = fold(`${entry.textContent} ${entry.dataset.tags} ${entry.title} ${isWarned ? "warnings" : ""}`);
    const wanted = !place.show || entry.classList.contains(place.show);
    entry.hidden = !wanted || !words.every((word) => text.includes(word));
  }
  if (search.value !== place.search) search.value = place.search;
  for (const filter of filters) filter.ariaPressed = filter.value === place.show;
  const shown = entries.filter((entry) => !entry.hidden);
  document.querySelector("#nothing").hidden = shown.length > 0;
  return shown;
}

function move(by, event) {
  const shown = entries.filter((entry) => !entry.hidden);
  const entry = shown[shown.indexOf(chosen) + by];
  // A key that is held down makes one entry in the history, and not one for each scenario.
  if (entry) go({ scenario: entry.dataset.id, step: "" }, { remembered: !event.repeat, focus: true });
}

// The chosen scenario

function unpack(script) {
  const bytes = Uint8Array.from(atob(script.textContent), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function unknownScenario(id) {
  const hint = "The link may be to another run, or the scenario may have been renamed or moved.";
  return make("section.card.warned", make("p.message", `This report has no scenario “${id}”.`), make("p.context", hint));
}

async function choose(entry, focus) {
  if (focus) entry?.focus({ preventScroll: true });
  if (entry && entry === chosen) return showStep();
  if (chosen) Object.assign(chosen, { ariaCurrent: null, tabIndex: -1 });
  [chosen, player] = [entry, null];
  if (!entry) return detail.replaceChildren(place.scenario && unknownScenario(place.scenario));
  Object.assign(entry, { ariaCurrent: true, tabIndex: 0 });
  reveal(entry);
  const index = entries.indexOf(entry);
  const number = Math.floor(index / batchSize);
  const batch = await (batches[number] ??= unpack(packed[number]));
  if (entry !== chosen) return;
  const scenario = batch.scenarios[index % batchSize];
  player = new Player(scenario, batch);
  detail.replaceChildren(scenarioView(scenario, player));
  detail.scrollTop = 0;
  for (const box of detail.querySelectorAll(".card pre:has(mark)")) reveal(box.querySelector("mark"), box);
  showStep();
}

function showStep() {
  const index = place.step ? place.step - 1 : player?.last;
  if (player && index !== player.index) player.show(index);
}

// The keyboard. The optional calls are for a scenario.js of the user's own, which may lack them.

const KEYS_IN_SEARCH = {
  ArrowDown: (event) => move(1, event),
  ArrowUp: (event) => move(-1, event),
  Enter: () => (chosen ? chosen.focus() : search.blur()),
};
const KEYS = {
  ArrowDown: (event) => move(1, event),
  ArrowUp: (event) => move(-1, event),
  j: (event) => move(1, event),
  k: (event) => move(-1, event),
  ArrowRight: () => player?.move(1),
  ArrowLeft: () => player?.move(-1),
  l: () => player?.move(1),
  h: () => player?.move(-1),
  Home: () => player?.move(-Infinity),
  End: () => player?.move(Infinity),
  z: () => player?.enlarge?.(),
  Escape: () => {
    player?.enlarge?.(false);
    chosen?.focus({ preventScroll: true });
  },
  "/": () => {
    player?.enlarge?.(false);
    search.select();
  },
};

/** Say whether a key is the focused box's own, because it scrolls it. */
function scrollsBox({ key, target }) {
  if (!target.matches(".scrollable") || !/^(Arrow|Home$|End$)/.test(key)) return false;
  if (/Left|Right/.test(key)) return target.scrollWidth > target.clientWidth;
  return target.scrollHeight > target.clientHeight || Boolean(target.closest(".enlarged") && /Up|Down/.test(key));
}

document.addEventListener("keydown", (event) => {
  const action = (event.target === search ? KEYS_IN_SEARCH : KEYS)[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.isComposing || scrollsBox(event)) return;
  event.preventDefault();
  action(event);
});

// The theme

/** Return the reader's theme, after storing a new one if there is one. */
function storedTheme(theme) {
  try {
    if (theme) localStorage.setItem("termverify-theme", theme);
    return localStorage.getItem("termverify-theme") ?? "";
  } catch {
    return theme ?? ""; // A CI server may show the page in a sandbox, which has no storage.
  }
}

document.documentElement.style.colorScheme = storedTheme();
document.querySelector("#theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = storedTheme(dark ? "light" : "dark");
});

// Start

entries.forEach((entry, index) => {
  const scenario = (entry.dataset.id ??= `${index + 1}`);
  Object.assign(entry, { href: addressOf({ scenario }), tabIndex: -1 });
  entry.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go({ scenario, step: "" }, { remembered: true, focus: true });
  });
});
for (const filter of filters) {
  filter.addEventListener("click", () => go({ show: filter.value === place.show ? "" : filter.value }, { remembered: true }));
}
search.addEventListener("input", () => go({ search: search.value }, { remembered: !place.search }));
detail.addEventListener("step", () => {
  place = { ...place, step: player.steps.length > 0 ? `${player.index + 1}` : "" };
  writeAddress(false);
});
addEventListener("popstate", () => go(placeInAddress(), { focus: true }));

document.body.classList.add("scripted");
detail.replaceChildren();
go(placeInAddress());

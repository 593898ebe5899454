// The page: choosing a scenario, the filters, the keyboard and the theme.

const detail = document.querySelector("#detail");
const search = document.querySelector("#search");
const filters = [...document.querySelectorAll("#filters button")];
const entries = [...document.querySelectorAll("#scenarios a")];
const packed = document.querySelectorAll("script.batch");
const batchSize = Number(document.body.dataset.batchSize);
const batches = [];
let chosen = null;
let player = null;
let wantedStatus = "";

function unpack(script) {
  const bytes = Uint8Array.from(atob(script.textContent), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function choose(entry) {
  if (entry === chosen) return;
  chosen?.removeAttribute("aria-current");
  chosen = entry;
  player = null;
  if (!entry) return detail.replaceChildren();
  entry.setAttribute("aria-current", "true");
  reveal(entry);
  const index = entries.indexOf(entry);
  const number = Math.floor(index / batchSize);
  const batch = await (batches[number] ??= unpack(packed[number]));
  if (entry !== chosen) return;
  const scenario = batch.scenarios[index % batchSize];
  player = new Player(scenario, batch);
  detail.replaceChildren(scenarioView(scenario, player));
  detail.scrollTop = 0;
  player.show();
}

function chooseFromAddress() {
  choose(entries[Number(location.hash.slice(1)) - 1] ?? entries[0]);
}

function move(by) {
  const shown = entries.filter((entry) => !entry.hidden);
  const entry = shown[shown.indexOf(chosen) + by];
  if (!entry) return;
  history.replaceState(null, "", entry.hash);
  choose(entry);
}

function applyFilters() {
  const fold = (text) => text.normalize().toLowerCase();
  const words = fold(search.value).split(/\s+/);
  for (const entry of entries) {
    const text = fold(`${entry.textContent} ${entry.dataset.tags}`);
    const wanted = !wantedStatus || entry.classList.contains(wantedStatus);
    entry.hidden = !wanted || !words.every((word) => text.includes(word));
  }
  const first = entries.find((entry) => !entry.hidden);
  document.querySelector("#nothing").hidden = Boolean(first);
  if (!chosen || chosen.hidden) choose(first);
}

const KEYS_ANYWHERE = {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
};
const KEYS_IN_SEARCH = { ...KEYS_ANYWHERE, Enter: () => search.blur() };
const KEYS = {
  ...KEYS_ANYWHERE,
  j: () => move(1),
  k: () => move(-1),
  ArrowRight: () => player?.move(1),
  ArrowLeft: () => player?.move(-1),
  Home: () => player?.move(-Infinity),
  End: () => player?.move(Infinity),
  "/": () => search.select(),
};

document.addEventListener("keydown", (event) => {
  const action = (event.target === search ? KEYS_IN_SEARCH : KEYS)[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  event.preventDefault();
  action();
});
for (const filter of filters) {
  filter.addEventListener("click", () => {
    wantedStatus = filter.value === wantedStatus ? "" : filter.value;
    for (const each of filters) each.setAttribute("aria-pressed", each.value === wantedStatus);
    applyFilters();
  });
}
document.querySelector("#theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
});
for (const entry of entries) entry.addEventListener("click", () => choose(entry));
search.addEventListener("input", applyFilters);
addEventListener("hashchange", chooseFromAddress);

document.body.classList.add("scripted");
detail.replaceChildren();
chooseFromAddress();

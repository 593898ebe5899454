// The details of one scenario: its failures, then its YAML beside the screen of each step.

const ENDINGS = {
  idle: "every thread of the program was asleep",
  settled: "the program was asleep, with no timer due within the horizon",
  ticking: "its timers never stop, but it spent the horizon asleep",
  busy: "the program never went to sleep",
  polled: "judged from output alone",
  marker: "the program printed its ready marker",
  answered: "the program gave its observation",
  exited: "the program exited",
  deadline: "what was waited for did not come in time",
};
const TIERS = {
  os: "enforced by the system",
  constructive: "given through a port",
  delivered: "delivered",
};

function panel(heading, ...children) {
  return make("section.panel", make("h3", heading), ...children);
}

function sourceLine({ file, line, column, length, text }) {
  const characters = [...text];
  const start = Math.max(column - 1, 0);
  const slice = (from, to) => characters.slice(from, to).join("");
  const marked = [slice(0, start), make("mark", slice(start, start + length)), slice(start + length)];
  return make("p.source", make("small", line ? `${file}:${line}` : file), make("code", marked));
}

function detailBlock(text) {
  const isDiff = /^@@ /m.test(text);
  const kinds = { "+": "added", "-": "removed", "@": "hunk" };
  const lines = text.split("\n").map((line) => make(`div.${(isDiff && kinds[line[0]]) || ""}`, line || " "));
  return make("pre.detail", lines);
}

function failureCard(failure, isLast) {
  const value = (name) => failure[name] && make(`div.${name}`, make("h4", name), make("pre", failure[name]));
  const { label, after, activity } = failure;
  const context = [label && `in “${label}”`, after && `after ${after}`, activity].filter(Boolean);
  return make(
    "section.card.failure",
    make("p.message", failure.message),
    failure.source?.text && sourceLine(failure.source),
    (failure.expected || failure.actual) && make("div.values", value("expected"), value("actual")),
    failure.detail && detailBlock(failure.detail),
    isLast && context.length > 0 && make("p.context", context.join("; ")),
    failure.hints.map((hint) => make("p.context", `hint: ${hint}`)),
  );
}

function warningCard({ message, source }) {
  return make("section.card.warned", make("p.message", `warning: ${message}`), source?.text && sourceLine(source));
}

function receiptTable(receipts) {
  const tier = (it) => (it.unenforced ? "not enforced" : TIERS[it.tier] ?? "unsupported");
  const rows = receipts.map((it) => {
    const badge = make(`span.badge.${it.unenforced || !it.tier ? "warned" : it.tier}`, tier(it));
    const cells = [it.constraint, make("code", it.effective), badge, it.mechanism];
    return make("tr", cells.map((cell) => make("td", cell)));
  });
  const head = make("tr", ["Constraint", "Value", "Tier", "Mechanism"].map((name) => make("th", name)));
  return panel("Receipts", make("table", head, rows));
}

function artifactList(paths) {
  const links = paths.map((path) => {
    const link = make("a", path);
    link.href = `./${path.split("/").map(encodeURIComponent).join("/")}`;
    return make("li", link);
  });
  return panel("Artifacts", make("ul.artifacts", links));
}

function button(text, action) {
  const element = make("button", text);
  element.addEventListener("click", action);
  return element;
}

function againLine(command) {
  const code = make("code", command);
  const copy = button("Copy", () => {
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(command).catch(() => {}); // If refused, it is still selected.
  });
  return make("p.again", code, copy);
}

function yamlLine(text, number) {
  const [, lead, key, rest] = text.match(/^(\s*(?:- )*)([\w.-]+:(?= |$))?([^]*)$/);
  const value = rest.startsWith("#") ? make("span.comment", rest) : rest;
  const line = make("div.line", make("span", lead, key && make("span.key", key), value));
  line.dataset.number = number;
  line.style.setProperty("--hang", `${Math.min(lead.length + 2, 16)}ch`);
  return line;
}

/** Scroll a list to one of its items, and leave the page where it is. */
function reveal(item) {
  const list = item.parentElement;
  const top = item.offsetTop - list.scrollTop;
  if (top < 0 || top + item.offsetHeight > list.clientHeight) list.scrollTop += top - list.clientHeight / 3;
}

/** The YAML, the screen and the list of steps, kept on the same step. */
class Player {
  constructor(scenario, batch) {
    this.batch = batch;
    this.steps = scenario.steps;
    this.failureScreen = scenario.failures.find((failure) => failure.screen)?.screen;
    const broken = this.steps.findIndex((step) => !step.held);
    this.last = broken < 0 ? this.steps.length - 1 : broken;

    const texts = scenario.yaml ? scenario.yaml.trimEnd().split("\n") : [];
    this.lines = new Map(texts.map((text, at) => [scenario.line + at, yamlLine(text, scenario.line + at)]));
    for (const { source } of scenario.failures) {
      if (source?.file === scenario.file) this.lines.get(source.line)?.classList.add("broken");
    }
    for (const [number, line] of this.lines) line.addEventListener("click", () => this.showLine(number));

    this.items = this.steps.map((step, index) => this.stepItem(step, index));
    this.position = make("span.position");
    this.back = button("← Back", () => this.move(-1));
    this.next = button("Next →", () => this.move(1));
    this.terminal = make("div.terminal");
    this.ending = make("p.ending");
    const controls = this.steps.length > 1 && [this.back, this.next];
    const wide = this.steps.some((step) => step.screen?.columns > 100);
    this.element = make(
      "div.player",
      texts.length > 0 && panel(scenario.file, make("div.yaml", [...this.lines.values()])),
      (this.items.length > 0 || this.failureScreen) &&
        make(wide ? "div.stage.wide" : "div.stage", panel([this.position, controls], this.terminal, this.ending),
          this.items.length > 0 && panel("Steps", make("div.steps", this.items))),
    );
  }

  stepItem(step, index) {
    const words = make("span.words", step.label && make("b", step.label), make("code", step.action), step.check);
    const ended = step.ended && make("span.badge", step.ended);
    const item = button([make("span.number", `${index + 1}`), words, ended], () => this.show(index));
    item.className = step.held ? "passed" : "failed";
    item.title = ENDINGS[step.ended] ?? "";
    return item;
  }

  move(by) {
    this.show(Math.min(Math.max(this.index + by, 0), this.steps.length - 1));
  }

  showLine(number) {
    const index = this.steps.findIndex((step) => step.lines.includes(number));
    if (index >= 0) this.show(index);
  }

  show(index = this.last) {
    this.index = index;
    const step = this.steps[index];
    const screen = step?.screen ?? (index === this.last ? this.failureScreen : null);
    this.terminal.replaceChildren(screen ? drawScreen(screen, this.batch) : make("p", "No screen is kept for this step."));
    const place = step ? `Step ${index + 1} of ${this.steps.length}` : "The last screen";
    this.position.textContent = screen ? `${place} · ${screen.columns}x${screen.rows.length}` : place;
    this.ending.textContent = step?.ended ? `Ended as “${step.ended}”: ${ENDINGS[step.ended] ?? "no more is known"}` : "";
    this.back.disabled = index <= 0;
    this.next.disabled = index >= this.steps.length - 1;
    this.items.forEach((item, at) => item.setAttribute("aria-current", at === index));
    for (const [number, line] of this.lines) line.classList.toggle("lit", Boolean(step?.lines.includes(number)));
    for (const item of [this.items[index], this.lines.get(step?.lines.at(-1))]) if (item) reveal(item);
  }
}

function scenarioView(scenario, player) {
  const { outcome, failures } = scenario;
  const explained = failures.length > 0 && !["flaky", "expected-failure"].includes(outcome);
  const tags = scenario.tags.map((tag) => make("span.badge", tag));
  return make(
    `article.${outcome}`,
    make("h2", make("span.badge.verdict", outcome.replace("-", " ")), scenario.name),
    make("p.facts", `${scenario.file}:${scenario.line} · ${scenario.duration}`, tags),
    !explained && scenario.headline && make("section.card", make("p.message", scenario.headline)),
    failures.map((failure, at) => failureCard(failure, at === failures.length - 1)),
    scenario.warnings.map(warningCard),
    player.element,
    scenario.again && againLine(scenario.again),
    scenario.artifacts.length > 0 && artifactList(scenario.artifacts),
    scenario.receipts.length > 0 && receiptTable(scenario.receipts),
  );
}

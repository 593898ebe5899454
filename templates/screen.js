"use strict";
// Builds elements, and draws a terminal's screen. Text only ever enters the page as text nodes.

/** Make an element from "tag.class.class". Children that are empty or false are left out. */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}

/** Every piece gets the width of its cells, whatever width the reader's fonts would give it. */
function drawRun([text, style, clusterWidth], styles) {
  const pieces = clusterWidth === undefined ? text.match(/[ -~]+|[^]/gu) ?? [] : [text];
  return pieces.map((piece) => {
    const cells = make("span", piece);
    cells.style.cssText = styles[style];
    cells.style.width = `calc(${clusterWidth ?? [...piece].length} * var(--cell))`;
    return cells;
  });
}

function drawScreen({ columns, rows, cursor }, batch) {
  const lines = rows.map((row) => batch.rows[row].map((run) => drawRun(run, batch.styles)));
  const screen = make("div.screen", lines.map((line) => make("div.row", line)));
  screen.style.setProperty("--columns", columns);
  if (cursor.visible) {
    const mark = make("div.cursor");
    mark.style.setProperty("--row", cursor.row);
    mark.style.setProperty("--column", cursor.column);
    screen.append(mark);
  }
  return screen;
}

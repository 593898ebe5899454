// Expected and actual text, and diffs. Green is what was expected and red what came, throughout.

/** Say, for each character of two lines, whether it is part of what differs between them. */
function differences(oneText, otherText) {
  const [one, other] = [[...oneText], [...otherText]];
  const shortest = Math.min(one.length, other.length);
  let [head, tail] = [0, 0];
  while (head < shortest && one[head] === other[head]) head++;
  while (head + tail < shortest && one.at(-1 - tail) === other.at(-1 - tail)) tail++;
  // Rows of a screen keep their columns, so each changed cell can be marked by itself.
  const inPlace = one.map((character, at) => character !== other[at]);
  if (one.length === other.length && inPlace.filter(Boolean).length < shortest / 2) return [inPlace, inPlace];
  return [one, other].map((line) => line.map((_, at) => at >= head && at < line.length - tail));
}

/** Control characters arrive as their pictures, such as ␛, which many fonts lack. */
function spelledOut(piece) {
  if (!/^[␀-␡]$/.test(piece)) return piece;
  if (piece === "␉") return make("span.tab", "\t");
  const code = piece === "␡" ? 0x7f : piece.charCodeAt(0) - "␀".charCodeAt(0);
  return make("span.control", { 13: "\\r", 27: "\\e" }[code] ?? `\\x${code.toString(16).padStart(2, "0")}`);
}

function shownText(text) {
  return text.split(/([␀-␡])/).map(spelledOut);
}

/** Mark the characters that `marked` names, and make the blanks at the ends of lines visible. */
function markedText(text, marked = []) {
  const characters = [...text];
  const kinds = [];
  for (let at = characters.length - 1, atEnd = true; at >= 0; at--) {
    atEnd = characters[at] === "\n" || (atEnd && characters[at] === " ");
    kinds[at] = (marked[at] ? "mark" : "span") + (atEnd && characters[at] === " " ? ".blank" : "");
  }
  const starts = [...kinds.keys()].filter((at) => kinds[at] !== kinds[at - 1]);
  return starts.map((start, at) => make(kinds[start], shownText(characters.slice(start, starts[at + 1]).join(""))));
}

function occurrences(found, text) {
  const parts = found ? text.split(found) : [text];
  return parts.flatMap((part, at) => [...(at ? [...found].fill(true) : []), ...[...part].fill(false)]);
}

function valueBlocks({ expected, actual, found }) {
  // Two quoted values can be compared; otherwise `expected` is a sentence.
  const comparable = [expected, actual].every((value) => /^".*"$/.test(value));
  const marks = comparable ? differences(expected, actual) : [[], occurrences(found, actual)];
  const block = (name, text, marked) =>
    text && make(`div.${name}`, make("h4", name), scrollable(make("pre", markedText(text, marked)), name));
  return make("div.values", block("expected", expected, marks[0]), block("actual", actual, marks[1]));
}

/** Some removed lines and the added ones after them. Each is compared with its counterpart. */
function changedLines(lines) {
  const sides = ["-", "+"].map((sign) => lines.filter((line) => line[0] === sign).map((line) => line.slice(1)));
  return [["expected", "-"], ["actual", "+"]].map(([name, sign], side) =>
    sides[side].map((line, at) => {
      const counterpart = sides[1 - side][at];
      return make(`div.${name}`, sign, markedText(line, counterpart === undefined ? [] : differences(line, counterpart)[0]));
    }),
  );
}

/** Part a diff into its heading and its lines. Other text has no lines. */
function diffParts(text) {
  // A comparison of two runs indents its diff, under the names of the sides.
  const [, names, rows] = text.match(/^(  - .*\n  \+ .*\n)([^]*)/) ?? [];
  if (names) return [names, rows].map((part) => part.replace(/^  /gm, ""));
  const firstHunk = text.search(/^@@ /m);
  return firstHunk < 0 ? [text, ""] : [text.slice(0, firstHunk), text.slice(firstHunk)];
}

function detailBlock(text) {
  const [heading, body] = diffParts(text);
  if (!body) return scrollable(make("pre.detail", shownText(text)), "details");
  const sideOf = { "-": "expected", "+": "actual", "@": "hunk" };
  const plain = (line) => make(`div.${sideOf[line[0]] ?? ""}`, shownText(line));
  const parts = body.match(/(?:^[-+][^\n]*\n?)+|^[^\n]+/gm);
  const lines = parts.map((part) => (/^[-+]/.test(part) ? changedLines(part.split("\n")) : plain(part)));
  return scrollable(make("pre.detail.diff", heading.match(/[^\n]+/g)?.map(plain), lines), "diff");
}

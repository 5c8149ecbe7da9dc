// Sorts tables, follows links, saves files and lists routes. Text enters the page only as text nodes.
"use strict";

const PAGE_SIZE = 25;
const LEFT_OUT = "left out";

let unpacked;
function data() {
  const unpack = () => {
    const bytes = Uint8Array.from(atob(document.getElementById("data").textContent), (char) => char.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  };
  return (unpacked ??= unpack());
}

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child != null));
  return element;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// One route

const statusName = (status) => (status === "invalid" ? "invalid pick" : status.replaceAll("_", " "));
const outcomeOf = (route) => (route.counted ? statusName(route.status) : LEFT_OUT);

function chip({ status, score }) {
  const fail = { wrong: "bad", skipped: "bad", invalid: "invalid" }[status] ?? "caution";
  const part = score > 0 && score < 1 ? ` ${Number(score.toPrecision(3))}` : "";
  const name = status === "skipped" ? `skipped: any pick ${score ? "passes" : "fails"}` : statusName(status) + part;
  return make("mark", score === null ? "plain" : score === 1 ? "good" : fail, name);
}

function subsetTable(route, subsets) {
  const size = counted(route.subsetCount, "route");
  if (!route.subsets) return `${size}, cut to keep the report small.`;
  const row = (tag, cells) => make("tr", "", ...cells.map((cell) => make(tag, "", cell)));
  const cells = (each) => [each.menu?.join(", ") || "no tools", each.tool ?? "–", chip(each)];
  const rows = route.subsets.map((code) => row("td", cells(subsets[code])));
  const table = make("table", "", row("th", ["menu", "pick", "outcome"]), ...rows);
  return make("details", "", make("summary", "", `${size}, behind the Shapley values`), make("div", "scroll", table));
}

function stepList(route, quoted) {
  const step = (each) => {
    const head = make("div", "", make("b", "", each.tool ?? "–"), " ", make("span", "quiet", each.facts), " ");
    if (each.error) head.append(make("mark", "bad", "error"));
    return make("li", "", head, quoted(each.arguments), quoted(each.result));
  };
  const cut = route.stepCount - route.steps.length;
  const more = cut ? make("p", "note", `${counted(cut, "step")} cut to keep the report small.`) : null;
  return make("div", "", make("ol", "", ...route.steps.map(step)), more);
}

function story(route, cell, { passages, subsets }) {
  const quoted = (place) => (place == null ? null : make("pre", "", passages[place]));
  const texts = [route.statement, route.reply, ...route.steps.flatMap((step) => [step.arguments, step.result])];
  const answer = (each) => make("span", "tool", each.tool, " ", chip(each));
  const parts = {
    "Left out": !route.counted && "Its outcome, or another of its problem, is not known, so it is in no pass rate.",
    "No text": texts.every((place) => place == null) && cell.whyNoText,
    Problem: quoted(route.statement),
    Context: route.context,
    Time: route.time,
    Menu: route.menu?.join(", "),
    Steps: route.stepCount && stepList(route, quoted),
    Reply: quoted(route.reply),
    "Answer read": quoted(route.extracted),
    Grader: quoted(route.reason),
    "Read-back": route.verdict !== null && `The driver judged it ${route.verdict ? "correct" : "incorrect"}.`,
    "Every tool": route.answers && make("div", "", ...route.answers.map(answer)),
    "Other menus": route.subsetCount && subsetTable(route, subsets),
    "In full": route.id && make("pre", "", `${cell.show} ${route.id}`),
  };
  const known = Object.entries(parts).filter(([, value]) => value);
  return make("dl", "", ...known.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]));
}

const toolsOf = (route) => (route.tools.length ? route.tools : [null]);

function routeRow(route, cell, shared) {
  const summary = make(
    "summary",
    "",
    make("span", "link", route.problem + (route.repeat ? `, repeat ${route.repeat + 1}` : "")),
    make("span", "quiet", shared.passages[route.statement]?.slice(0, 200)),
    make("span", "", route.tools.join(", ") || "–"),
    make("span", "", chip(route.counted ? route : { status: LEFT_OUT, score: null })),
  );
  const row = make("details", "route", summary);
  row.addEventListener("toggle", () => row.append(story(route, cell, shared)), { once: true });
  return row;
}

// One cell's routes. `cell.totals` counts them all, by tool and overall, also those that are not listed.

function routeList(holder, cell, shared) {
  const [tool, outcome, count, list] = [make("select"), make("select"), make("p", "note"), make("div")];
  const more = make("button", "link more", "Show more");
  const option = (name, chosen) => Object.assign(make("option", "", name), { chosen });
  const distinct = (values) => [...new Set(values)];
  const sum = (groups) => groups.reduce((total, group) => total + group.count, 0);
  const byTool = cell.totals.filter((group) => !group.overall);
  const overall = cell.totals.filter((group) => group.overall);
  tool.append(option("any"), ...distinct(byTool.map((group) => group.tool)).map((name) => option(name ?? "no tool", [name])));
  outcome.append(option("any"), ...distinct(overall.map(outcomeOf)).sort().map((name) => option(name, name)));

  function extend() {
    const [tools, wanted] = [tool, outcome].map((select) => select.selectedOptions[0].chosen);
    const hasOutcome = (each) => !wanted || outcomeOf(each) === wanted;
    const routes = cell.routes.filter(hasOutcome).filter((route) => !tools || toolsOf(route).some((name) => tools.includes(name)));
    const next = routes.slice(list.children.length, list.children.length + PAGE_SIZE);
    list.append(...next.map((route) => routeRow(route, cell, shared)));
    more.hidden = list.children.length === routes.length;
    const groups = tools ? byTool.filter((group) => tools.includes(group.tool)) : overall;
    const all = cell.routes.length === sum(overall) ? routes.length : sum(groups.filter(hasOutcome));
    const mayOverlap = tools?.length > 1 && sum(byTool) > sum(overall);
    count.textContent =
      all === routes.length
        ? `${counted(all, "route")}.`
        : `${mayOverlap ? "Up to " : ""}${counted(all, "route")}. To keep the report small, ${routes.length} are listed: ` +
          "the earliest of each tool and outcome, so not a random sample. The view “routes” has them all.";
  }
  function restart() {
    list.replaceChildren();
    extend();
  }
  tool.onchange = outcome.onchange = restart;
  more.onclick = () => {
    const first = list.children.length;
    extend();
    list.children[first].firstChild.focus();
  };
  count.role = "status";
  holder.append(make("div", "filters", make("label", "", "Tool", tool), make("label", "", "Outcome", outcome)), count, list, more);
  restart();
  return (tools) => {
    const isSame = (each) => JSON.stringify(each.chosen) === JSON.stringify(tools);
    const chosen = [...tool.options].find(isSame) ?? tool.appendChild(option(tools.join(" or "), tools));
    chosen.selected = outcome.options[0].selected = true;
    restart();
  };
}

function listOf(section) {
  const build = (shared) => routeList(section.querySelector(".routes > div"), shared.cells[section.id], shared);
  return (section.narrowRoutes ??= data().then(build));
}

// Links. "#cell-3?tool=a" is the routes of that cell through a tool. Back returns to the link that was followed.

async function follow() {
  const [id, query] = location.hash.slice(1).split("?");
  let target = document.getElementById(id);
  if (target?.matches(".cell")) target.open = true;
  if (target && query) {
    (await listOf(target))(new URLSearchParams(query).getAll("tool"));
    (target = target.querySelector(".routes")).open = true;
  }
  const left = document.links[history.state?.link];
  if (left) return left.focus();
  if (!target) return;
  const focus = target.querySelector(":scope > summary, h1, h2");
  if (!focus.matches("summary")) focus.tabIndex = -1;
  target.scrollIntoView();
  focus.focus({ preventScroll: true });
}

function leave(link) {
  const isHere = link.hash === location.hash;
  history.replaceState(isHere ? null : { link: [...document.links].indexOf(link) }, "");
  if (isHere) follow();
}

// Tables. A third press on a column brings back the first order. What is unknown stays last.

function sort(head) {
  const body = head.closest("table").tBodies[0];
  const first = (body.firstOrder ??= [...body.rows]);
  const order = { null: "ascending", ascending: "descending", descending: null }[head.ariaSort];
  for (const each of head.parentElement.cells) each.ariaSort = each === head ? order : null;
  const isNumeric = head.matches(".n");
  const key = (row) => (isNumeric ? row.cells[head.cellIndex].dataset.sort : row.cells[head.cellIndex].textContent);
  const isKnown = (row) => ![undefined, "–"].includes(key(row));
  const compare = (a, b) => (isNumeric ? a - b : a.localeCompare(b, "en", { numeric: true }));
  const known = first.filter(isKnown).sort((a, b) => compare(key(a), key(b)) * (order === "ascending" ? 1 : -1));
  body.append(...(order ? [...known, ...first.filter((row) => !isKnown(row))] : first));
}

for (const head of document.querySelectorAll("table:has(tbody tr + tr) thead th")) {
  head.append(make("button", "", ...head.childNodes));
}

async function save(file) {
  const href = URL.createObjectURL(new Blob([(await data()).files[file]]));
  Object.assign(make("a"), { download: file, href }).click();
}

function switchTheme({ style }) {
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "only light" : "dark";
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("a")) leave(target.closest("a"));
  else if (target.closest("thead button")) sort(target.closest("th"));
  else if (target.matches("[data-file]")) save(target.dataset.file);
  else if (target.matches("[data-theme]")) switchTheme(document.documentElement);
});
for (const routes of document.querySelectorAll(".routes")) {
  routes.addEventListener("toggle", () => listOf(routes.closest(".cell")));
}
for (const select of document.querySelectorAll(".choice select")) {
  const choices = [...select.parentElement.nextElementSibling.children];
  select.autocomplete = "off";
  select.onchange = () => choices.forEach((each, place) => (each.hidden = place !== select.selectedIndex));
}

let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll(".cell:not([open])")];
  for (const section of closed) section.open = true;
});
addEventListener("afterprint", () => closed.forEach((section) => (section.open = false)));
addEventListener("hashchange", follow);
document.documentElement.classList.add("has-script");
follow();

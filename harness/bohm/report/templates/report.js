// Lists routes and saves exhibits. Text enters the page only as text nodes.
"use strict";

const PAGE_SIZE = 25;
const LEFT_OUT = "left out";
const NO_TOOL = "no valid pick";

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

const number = (count) => count.toLocaleString("en");
const total = (groups) => groups.reduce((sum, group) => sum + group.count, 0);
const statusName = (status) => (status === "invalid" ? "invalid pick" : status.replaceAll("_", " "));
const outcomeOf = (route) => (route.counted ? statusName(route.status) : LEFT_OUT);

function chip(status, passed) {
  const fail = { wrong: "bad", skipped: "bad", invalid: "invalid" }[status] ?? "warn";
  const tone = { true: "good", false: fail }[passed] ?? "outline";
  const name = status === "skipped" ? `skipped: any pick ${String(passed) === "true" ? "passes" : "fails"}` : statusName(status);
  return make("span", `chip ${tone}`, name);
}

function subsetTable(route) {
  if (!route.subsets) return `${number(route.subsetCount)} routes, cut to keep the report small.`;
  const rows = route.subsets.map(([menu, tool, status, passed]) =>
    make("tr", "", make("td", "", menu ?? "–"), make("td", "", tool ?? "–"), make("td", "", chip(status, passed))),
  );
  const head = make("tr", "", ...["menu", "pick", "outcome"].map((name) => make("th", "", name)));
  const summary = make("summary", "", `${number(route.subsetCount)} routes, behind the Shapley values`);
  return make("details", "", summary, make("div", "scroll", make("table", "", head, ...rows)));
}

function story(route, [statement, reply, extracted, reason], command) {
  const quoted = (text) => text && make("pre", "", text);
  const answer = ([tool, status, passed]) => make("span", "answer", tool, " ", chip(status, passed));
  const parts = {
    "Left out": !route.counted && "Some outcome of this problem is unknown, so it is in none of the numbers.",
    Problem: quoted(statement),
    Context: route.context,
    Menu: route.menu?.join(", "),
    Reply: quoted(reply),
    "Answer read": quoted(extracted),
    Grader: quoted(reason),
    "Read-back": route.verdict !== null && `The driver judged it ${route.verdict ? "correct" : "incorrect"}.`,
    "Every tool": route.answers && make("div", "", ...route.answers.map(answer)),
    "Other menus": route.subsetCount && subsetTable(route),
    "In full": quoted(command),
  };
  const known = Object.entries(parts).filter(([, value]) => value);
  return make("dl", "", ...known.flatMap(([name, value]) => [make("dt", "", name), make("dd", "", value)]));
}

function routeRow([route, id, places], cell, passages) {
  const texts = places.map((place) => passages[place]);
  const summary = make(
    "summary",
    "",
    make("span", "link", route.problem),
    texts[0] ? make("span", "opening", texts[0].slice(0, 200)) : null,
    make("span", "", route.tool ?? "–"),
    make("span", "", route.counted ? chip(route.status, route.passed) : chip(LEFT_OUT, null)),
  );
  const row = make("details", "route", summary);
  row.addEventListener("toggle", () => row.append(story(route, texts, `${cell.show} ${id}`)), { once: true });
  return row;
}

// A list of one cell's routes, with its filters. Gives a function that narrows it to some tools.
function routeList(holder, cell, passages) {
  const [tool, outcome, count, list] = [make("select"), make("select"), make("p", "note"), make("div")];
  const more = make("button", "link more", "Show more");
  const distinct = (values) => [...new Set(values)];
  const option = (name, fits) => Object.assign(make("option", "", name), { fits });
  const toolOption = (name, tools) => option(name, (route) => tools.includes(route.tool));
  const fits = (route) => [tool, outcome].every((select) => select.selectedOptions[0].fits(route));
  tool.append(option("any", () => true));
  tool.append(...distinct(cell.totals.map((group) => group.tool)).map((name) => toolOption(name ?? NO_TOOL, [name])));
  outcome.append(option("any", () => true));
  outcome.append(...distinct(cell.totals.map(outcomeOf)).sort().map((name) => option(name, (route) => outcomeOf(route) === name)));

  function extend() {
    const routes = cell.routes.filter(([route]) => fits(route));
    const next = routes.slice(list.children.length, list.children.length + PAGE_SIZE);
    list.append(...next.map((route) => routeRow(route, cell, passages)));
    more.hidden = list.children.length === routes.length;
    const all = total(cell.totals.filter(fits));
    const cut = ` To keep the report small, ${number(routes.length)} are listed: the earliest of each tool and outcome, so not a random sample. The view “routes” has them all.`;
    count.textContent = `${number(all)} deployed route${all === 1 ? "" : "s"}.${routes.length < all ? cut : ""}`;
  }
  function restart() {
    list.replaceChildren();
    extend();
  }
  tool.onchange = outcome.onchange = restart;
  more.onclick = extend;
  holder.append(make("div", "filters", make("label", "", "Tool", tool), make("label", "", "Outcome", outcome)), count, list, more);
  restart();
  return (name, tools) => {
    const label = tools.length === 1 ? tools[0] : `all of ${name}`;
    const chosen = [...tool.options].findLast((each) => each.textContent === label) ?? tool.appendChild(toolOption(label, tools));
    chosen.selected = outcome.options[0].selected = true;
    restart();
  };
}

function listOf(section) {
  const build = ({ cells, passages }) => routeList(section.querySelector(".routes > div"), cells[section.dataset.cell], passages);
  return (section.routeList ??= data().then(build));
}

async function showRoutes(button) {
  const section = button.closest(".cell");
  (await listOf(section))(button.closest("tr").cells[0].textContent, JSON.parse(button.dataset.tools));
  section.querySelector(".routes").open = true;
  section.querySelector(".routes").scrollIntoView();
}

const save = (download, href) => Object.assign(make("a"), { download, href }).click();

async function saveTable({ table, as }) {
  save(`${table}.${as}`, URL.createObjectURL(new Blob([(await data()).downloads[table][as]])));
}

function reveal(hash) {
  const section = document.getElementById(hash.slice(1));
  if (section?.matches(".cell")) section.open = true;
}

document.addEventListener("click", ({ target }) => {
  if (target.dataset.tools) showRoutes(target);
  else if (target.dataset.table) saveTable(target.dataset);
  else if (target.dataset.figure) save(`${target.dataset.figure}.svg`, target.closest("figure").querySelector("img").src);
  else if (target.hash) reveal(target.hash);
});
for (const routes of document.querySelectorAll(".routes")) {
  routes.addEventListener("toggle", () => listOf(routes.closest(".cell")));
}

let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll(":is(.cell, .overview):not([open])")];
  for (const section of closed) section.open = true;
  for (const image of document.images) image.loading = "eager";
});
addEventListener("afterprint", () => {
  for (const section of closed) section.open = false;
});
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
document.documentElement.classList.add("scripted");

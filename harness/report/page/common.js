// The run, and what every part of the page is built with. The scripts are joined in one scope.
"use strict";
const run = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// The gravest first, each with a sign so that colour is not all there is to go by.
const SIGNS = {
  fail: "✕",
  error: "!",
  flaky: "~",
  xpass: "↑",
  "not-run": "?",
  xfail: "x",
  pass: "✓",
  skip: "–",
};
const STATUSES = Object.keys(SIGNS);

// Strings among the children become text nodes. Nothing in this page is ever parsed as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}
const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const unique = (items) => [...new Set(items)];
const naturally = new Intl.Collator("en", { numeric: true }).compare;
const troubled = (result) => result.red || result.status === "error";
const gravity = (result) => STATUSES.indexOf(result.status) - (troubled(result) ? 100 : 0);
const statusClass = (result) => `status ${result.status}${result.red ? " red" : ""}`;
const faint = (text) => html("span", { class: "faint" }, text);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

function cpusOf(list = "") {
  return list
    .split(",")
    .filter(Boolean)
    .flatMap((range) => {
      const [first, last = first] = range.split("-").map(Number);
      return Array.from({ length: last - first + 1 }, (_, index) => first + index);
    });
}

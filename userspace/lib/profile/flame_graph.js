// SPDX-License-Identifier: GPL-2.0-or-later
"use strict";
const graph = document.getElementById("frames");
const details = document.getElementById("details");
const search = document.getElementById("search");
const hint = "Click a frame to zoom in, and the bottom one or Escape to zoom out.";

const frames = Array.from(graph.children, (element) => ({
    element,
    start: Number(element.dataset.start),
    end: Number(element.dataset.start) + Number(element.dataset.samples),
    y: Number(element.getAttribute("y")),
}));

function zoomTo(target) {
    const percent = (samples) => 100 * samples / (target.end - target.start);
    for (const frame of frames) {
        const start = Math.max(frame.start, target.start);
        const width = percent(Math.min(frame.end, target.end) - start);
        const element = frame.element;
        element.style.display = width > 0 ? "" : "none";
        if (width > 0) {
            element.setAttribute("x", percent(start - target.start) + "%");
            element.setAttribute("width", width + "%");
            element.classList.toggle("narrow", width < Number(graph.dataset.labelFrom));
            element.classList.toggle("caller", frame.y > target.y);
        }
    }
}

// Callers come before their callees, so a match within another is counted once.
function highlight(term) {
    let matched = 0;
    let countedTo = 0;
    for (const frame of frames) {
        const name = frame.element.querySelector("text").textContent.toLowerCase();
        const isMatch = frame !== frames[0] && term !== "" && name.includes(term.toLowerCase());
        frame.element.classList.toggle("match", isMatch);
        if (isMatch && frame.start >= countedTo) {
            matched += frame.end - frame.start;
            countedTo = frame.end;
        }
    }
    const share = (100 * matched / (frames[0].end || 1)).toFixed(1);
    search.textContent = term === "" ? "Search (/)" : `${term}: ${share}%`;
}

function askForTerm() {
    highlight(prompt("Highlight the functions whose names contain:") ?? "");
}

for (const frame of frames) {
    const element = frame.element;
    element.addEventListener("click", () => zoomTo(frame));
    element.addEventListener("mouseenter", () => {
        details.textContent = element.querySelector("title").textContent;
    });
}
graph.addEventListener("mouseleave", () => {
    details.textContent = hint;
});
document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
        zoomTo(frames[0]);
        highlight("");
    } else if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
        event.preventDefault();
        askForTerm();
    }
});
search.addEventListener("click", askForTerm);
highlight("");
details.textContent = hint;

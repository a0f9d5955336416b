// SPDX-License-Identifier: GPL-2.0-or-later
"use strict";
const graph = document.getElementById("frames");
const details = document.getElementById("details");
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
    }
});
details.textContent = hint;

// Connections and Repositories. What these pages ask a forge for comes in parts.

import { refresh } from "./live.js";
import { keepPartsFilled } from "./parts.js";

const openings = new WeakMap();

// A check is made again each time that it is opened.
document.addEventListener(
  "toggle",
  ({ target }) => {
    const part = target.querySelector(":scope > [data-read-on-opening]");
    if (part && !target.open) openings.set(part, (openings.get(part) ?? 0) + 1);
  },
  { capture: true },
);

// The page shows the list of repositories that the server has kept, so it is fetched again once that has been read.
keepPartsFilled(
  (part) => `${part.dataset.part}&opening=${openings.get(part) ?? 0}`,
  () => document.querySelector("[data-listed]") && refresh(),
);

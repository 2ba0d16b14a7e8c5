// What a reader would find wrong with the page as it is laid out now: a list of sentences, empty if nothing is.
() => {
  const faults = [];
  const nameOf = (element) => {
    const own = element.getAttribute("aria-label") ?? (element.textContent.trim().slice(0, 30) || element.className);
    return `${element.closest("section")?.getAttribute("aria-label") ?? "page"}: ${element.localName} “${own}”`;
  };
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((one) => one.checkVisibility());
  const AXES = [
    ["overflowX", "left", "right"],
    ["overflowY", "top", "bottom"],
  ];

  // Whether all of it is in sight now. What can only be scrolled to is no fault, but what is cut off is.
  function isInSight(element) {
    let inSight = true;
    for (const [overflow, start, end] of AXES) {
      let box = element.getBoundingClientRect();
      for (let frame = element.parentElement; frame; frame = frame.parentElement) {
        const isPage = frame === document.documentElement;
        const scrollsDown = overflow === "overflowY" && !document.body.matches(".live");
        const how = isPage ? (scrollsDown ? "auto" : "clip") : getComputedStyle(frame)[overflow];
        if (how === "visible") continue;
        const edge = isPage ? new DOMRect(0, 0, innerWidth, innerHeight) : frame.getBoundingClientRect();
        if (box[start] < edge[start] - 1.5 || box[end] > edge[end] + 1.5) {
          inSight = false;
          if (how !== "auto") faults.push(`${nameOf(element)} is cut off`);
          box = edge;
        }
      }
    }
    return inSight;
  }

  for (const element of shown("button, select, input, textarea, a, h2, .remark, .notice, .sized, .table, .card")) {
    if (!isInSight(element) || !element.matches("button, select, input, textarea")) continue;
    const { left, top, width, height } = element.getBoundingClientRect();
    const onTop = document.elementFromPoint(left + width / 2, top + height / 2);
    if (!element.contains(onTop) && !onTop?.closest(".row.head, .toast")) faults.push(`${nameOf(element)} is covered`);
  }
  for (const element of shown("button:not(.chips *), h2, [role=columnheader], .number, #selection-status"))
    if (element.scrollWidth > element.clientWidth + 1) faults.push(`the text of ${nameOf(element)} is cut`);
  for (const element of shown(".sized, .table"))
    if (element.clientHeight < Math.min(element.matches(".table") ? element.scrollHeight : 72, 72) || element.clientWidth < 120)
      faults.push(`${nameOf(element)} is too small to read`);
  for (const element of shown(".live #main"))
    if (element.scrollWidth > element.clientWidth + 1 || element.scrollHeight > element.clientHeight + 1)
      faults.push("the panes overflow the window");
  for (const parent of shown(".tiles, .stack, .card, .tools, #top, #end, #main")) {
    const parts = [...parent.children].filter((one) => one.checkVisibility() && !one.matches(".divider, .zoom"));
    const boxes = parts.map((one) => one.getBoundingClientRect());
    for (const [place, a] of boxes.entries())
      for (const b of boxes.slice(0, place))
        if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1.5 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1.5)
          faults.push(`${nameOf(parts[place])} overlaps its neighbour`);
  }
  return [...new Set(faults)];
}

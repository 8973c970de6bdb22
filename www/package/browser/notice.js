// A provider's fault is one fault, so it is told once: in the first of its elements that is on screen.

/** Each element that has a fault to tell. @type {Map<Element, {teller: object, text: string, place: Element, isSeen: boolean}>} */
const troubled = new Map();
/** @type {IntersectionObserver | undefined} */
let observer;
let isDue = false;

/**
 * Says what `element` would tell in `place`; an empty text if nothing.
 * @param {Element} element
 * @param {Element} place
 * @param {object} teller Elements with the same one share a notice.
 * @param {string} text
 */
export function setNotice(element, place, teller, text) {
  const before = troubled.get(element);
  if (!text && !before) return;
  observer ??= new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) Object.assign(troubled.get(target) ?? {}, { isSeen: isIntersecting });
    tell();
  });
  if (text) {
    troubled.set(element, { teller, text, place, isSeen: before?.isSeen ?? false });
    observer.observe(element);
  } else {
    troubled.delete(element);
    observer.unobserve(element);
    place.textContent = "";
  }
  if (!isDue) queueMicrotask(tell);
  isDue = true;
}

/** A notice stays where it is for as long as it can be seen there. */
function tell() {
  isDue = false;
  const rank = (/** @type {{isSeen: boolean, place: Element}} */ { isSeen, place }) => 2 * Number(isSeen) + Number(Boolean(place.textContent));
  const told = new Set();
  for (const { teller, text, place } of [...troubled.values()].sort((a, b) => rank(b) - rank(a))) {
    const shown = told.has(teller) ? "" : text;
    if (place.textContent !== shown) place.textContent = shown;
    told.add(teller);
  }
}

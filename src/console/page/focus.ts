const FIELDS = 'input, textarea, select';

/** Where the focus may go if this element is removed, best first: a neighbouring row, else what contained it. */
function fallbacksOf(element: Element): Element[] {
  const found: Element[] = [];
  for (let at: Element | null = element; at && at !== document.body; at = at.parentElement) {
    found.push(at);
    if (at.matches('li, tr')) found.push(...[at.nextElementSibling, at.previousElementSibling].filter((row) => !!row));
  }
  return found;
}

/** Never a button, so that a second Enter does not act on the next row. */
function focusWithin(place: Element): void {
  const selector = place.matches('li, tr') ? 'a[href]' : place.closest('form') && FIELDS;
  const target = (selector && place.querySelector<HTMLElement>(selector)) || (place as HTMLElement);
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

/** Moves the focus to the nearest thing that is left whenever the element that has it leaves the page. */
export function keepFocus(): void {
  let inDialog: Element[] = [];
  let onPage: Element[] = [];
  addEventListener('focusin', ({ target }) => {
    if (!(target instanceof Element)) return;
    const dialog = target.closest('dialog');
    inDialog = dialog ? fallbacksOf(target).filter((each) => dialog.contains(each)) : [];
    if (!dialog) onPage = fallbacksOf(target);
  });
  new MutationObserver(() => {
    const fallbacks = [...inDialog, ...onPage];
    if (document.activeElement !== document.body || fallbacks[0]?.checkVisibility()) return;
    const place = fallbacks.find((each) => each.checkVisibility() && each.id !== 'console');
    if (place) focusWithin(place);
  }).observe(document.body, { childList: true, subtree: true });
}

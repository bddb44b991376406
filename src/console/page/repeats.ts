/**
 * Drops the second click of a double click, and the repeats of a held Enter. An act can end between the two, and the
 * second would then land on whatever took its place, such as the next item's Retry.
 */
export function ignoreRepeats(): void {
  let first: EventTarget | null = null;
  const drop = (event: Event): void => {
    event.preventDefault();
    event.stopPropagation();
  };
  const onMouse = (event: MouseEvent): void => {
    const target = event.target as Element;
    if (event.detail <= 1) {
      if (event.type === 'mousedown') first = target;
      return;
    }
    // A double click still selects a word, ticks a label's box and turns two pages.
    const moved = target !== first && !target.closest('label')?.contains(first as Node);
    if (moved || (target.closest('button') && !target.closest('.pager'))) drop(event);
  };
  addEventListener('mousedown', onMouse, true);
  addEventListener('click', onMouse, true);
  addEventListener(
    'keydown',
    (event) => {
      if (event.repeat && event.key === 'Enter' && !(event.target instanceof HTMLTextAreaElement)) drop(event);
    },
    true,
  );
}

// What dragging a box and painting a sketch have in common.

/** The step that each arrow key makes, across and down. */
export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export const within = (value, least, most) => Math.min(Math.max(value, least), most);

/** The place in an element that is nearest to the pointer, in shares of its width and height. */
export function pointIn(element, { clientX, clientY }) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [within((clientX - left) / width, 0, 1), within((clientY - top) / height, 0, 1)];
}

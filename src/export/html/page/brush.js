/** @import { Pieces } from './pieces.js' */
/** @import { TimeRange } from './types.js' */

/** @param {string} colour As #rgb or #rrggbb. */
function channelsOf(colour) {
  const digits = colour.trim().slice(1);
  const number = parseInt(digits.length === 3 ? digits.replace(/./g, '$&$&') : digits, 16);
  return [number >> 16, number >> 8 & 255, number & 255];
}

/** One row of pixels, which all brushes share. */
const stripes = /** @type {CanvasRenderingContext2D} */ (document.createElement('canvas').getContext('2d', { willReadFrequently: true }));

/** A canvas, ready for one frame, in CSS pixels and the theme's colours. */
export class Brush {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {number} width
   * @param {number} height
   */
  constructor(canvas, width, height) {
    this.width = width;
    this.height = height;
    this.style = getComputedStyle(document.body);
    /** @type {Map<string, string>} */
    this.colours = new Map();
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    this.ctx = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    this.ctx.scale(devicePixelRatio, devicePixelRatio);
    this.ctx.font = `11px ${this.style.fontFamily}`;
    this.ctx.textBaseline = 'middle';
  }

  /** @param {string} name A colour of the theme, or one that starts with '#'. */
  colour(name) {
    if (name.startsWith('#')) return name;
    if (!this.colours.has(name)) this.colours.set(name, this.style.getPropertyValue(`--${name}`));
    return this.colours.get(name) ?? '';
  }

  /**
   * @param {string} colour
   * @param {number} left
   * @param {number} right Either end may be far outside the canvas.
   * @param {number} top
   * @param {number} height
   */
  box(colour, left, right, top, height, alpha = 1) {
    const [x, end] = [Math.max(left, -2), Math.min(right, this.width + 2)];
    if (end <= x) return;
    this.ctx.globalAlpha = alpha;
    this.ctx.fillStyle = this.colour(colour);
    this.ctx.fillRect(x, top, end - x, height);
    this.ctx.globalAlpha = 1;
  }

  /**
   * Columns of one pixel. A row has thousands, and one stretched image costs far less than a box for each.
   * @param {number} top
   * @param {number} height
   * @param {(x: number) => number} alphaAt 0 leaves the column out.
   * @param {(x: number) => string} colourAt
   */
  columns(top, height, alphaAt, colourAt) {
    const image = new ImageData(Math.ceil(this.width), 1);
    /** @type {Record<string, number[]>} */
    const channels = {};
    let isEmpty = true;
    for (let x = 0; x < image.width; x++) {
      const alpha = alphaAt(x);
      if (!alpha) continue;
      const name = colourAt(x);
      image.data.set(channels[name] ??= channelsOf(this.colour(name)), 4 * x);
      image.data[4 * x + 3] = 255 * alpha;
      isEmpty = false;
    }
    if (isEmpty) return;
    if (stripes.canvas.width !== image.width) Object.assign(stripes.canvas, { width: image.width, height: 1 });
    stripes.putImageData(image, 0, 0);
    this.ctx.imageSmoothingEnabled = false;
    this.ctx.drawImage(stripes.canvas, 0, top, image.width, height);
  }

  /**
   * Centred between the ends, and shortened to fit: first by a thread's id.
   * @param {string} text
   * @param {string} colour
   * @param {number} left
   * @param {number} right
   * @param {number} y
   */
  label(text, colour, left, right, y) {
    const [x, end] = [Math.max(left, 0), Math.min(right, this.width)];
    if (end - x < 24) return;
    const fits = Math.floor(text.length * (end - x - 8) / this.ctx.measureText(text).width);
    this.ctx.fillStyle = this.colour(colour);
    this.ctx.textAlign = 'center';
    if (fits >= text.length) this.ctx.fillText(text, (x + end) / 2, y + 0.5);
    else if (/ \(\d+\)$/.test(text)) this.label(text.replace(/ \(\d+\)$/, ''), colour, left, right, y);
    else if (fits > 4) this.ctx.fillText(`${text.slice(0, fits - 2)}…`, (x + end) / 2, y + 0.5);
  }

  /**
   * @param {string} colour
   * @param {number[][]} points
   */
  polygon(colour, points) {
    this.ctx.beginPath();
    for (const [x, y] of points) this.ctx.lineTo(x, y);
    this.ctx.fillStyle = this.colour(colour);
    this.ctx.fill();
  }

  /**
   * @param {number} left
   * @param {number} right
   * @param {number} top
   * @param {number} height
   */
  hatch(left, right, top, height, alpha = 1, colour = 'lost') {
    const { ctx } = this;
    const [x, end] = [Math.max(left, -2), Math.min(Math.max(right, left + 1), this.width)];
    if (end <= x) return;
    this.box(colour, x, end, top, height, 0.09 * alpha);
    ctx.save();
    ctx.beginPath();
    ctx.rect(x, top, end - x, height);
    ctx.clip();
    ctx.beginPath();
    for (let sum = Math.floor((x + top) / 9) * 9; sum < end + top + height; sum += 9) {
      ctx.moveTo(sum - top, top);
      ctx.lineTo(sum - top - height, top + height);
    }
    ctx.globalAlpha = 0.45 * alpha;
    ctx.strokeStyle = this.colour(colour);
    ctx.stroke();
    ctx.restore();
  }
}

/** How much of each pixel of a row is filled, and by what most. */
export class Columns {
  /** @param {number} width */
  constructor(width) {
    this.cover = new Float32Array(Math.ceil(width) + 1);
    this.most = new Float32Array(this.cover.length);
    this.labels = new Int32Array(this.cover.length);
  }

  /**
   * @param {number} left
   * @param {number} right
   * @param {number} share
   * @param {number} label
   */
  add(left, right, share, label) {
    for (let x = Math.max(Math.floor(left), 0); x <= right && x < this.cover.length; x++) {
      const part = Math.max(Math.min(right, x + 1) - Math.max(left, x), 1e-6) * share;
      this.cover[x] += part;
      if (part > this.most[x]) {
        this.most[x] = part;
        this.labels[x] = label;
      }
    }
  }

  /**
   * Adds the busy time of the pieces in a range.
   * @param {Pieces|undefined} pieces
   * @param {TimeRange} range
   * @param {(time: number) => number} x
   */
  addBusy(pieces, range, x) {
    for (let [i, last] = pieces?.within(range) ?? [0, 0]; pieces && i < last; i++) {
      const [from, to, busy] = [pieces.start[i], pieces.end[i], pieces.busy[i]];
      if (busy) this.add(x(Math.max(from, range.from)), x(Math.min(to, range.to)), busy / (to - from), 0);
    }
  }
}

// The timeline's view and selection, and the mouse and keys that change them.

const MIN_SPAN_NS = 50, MAX_LONGEST_WAITS = 100;

class Timeline {
  /** @param {TimelineData} data @param {Track[]} lanes @param {Sources} sources */
  constructor(data, lanes, sources) {
    this.scroller = byId("scroller");
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("canvas"));
    this.painter = new Painter(this.canvas, data, lanes);
    this.explainer = new Explainer(this.painter, sources);
    this.lanes = lanes;
    this.wall = Math.max(MIN_SPAN_NS, data.wall_ns, ...lanes.map((lane) => lane.end.at(-1) ?? 0));
    /** @type {?Chain} */
    this.chain = null;
    this.waits = this.longest((call) => piecesOf(call)[0] < piecesOf(call)[1], MAX_LONGEST_WAITS);
    this.nextWait = 0;
    this.frame = 0;
    byId("spacer").style.height = `${AXIS_HEIGHT + lanes.length * LANE_HEIGHT + 1}px`;
    byId("legend").append(...this.explainer.legend());
    this.listen();
    this.showWork();
    this.resize();
  }

  /**
   * The longest calls that pass a test.
   * @param {(call: Item) => boolean} passes
   * @param {number} most
   */
  longest(passes, most) {
    /** @type {(Item & {ns: number})[]} */
    const best = [];
    let least = -1;
    const trim = () => best.sort((a, b) => b.ns - a.ns).splice(most);
    for (const track of this.lanes.filter((lane) => lane.type === "calls")) {
      for (let row = 0; row < track.length; row++) {
        const ns = track.end[row] - track.begin[row];
        if (ns <= least || !passes({ track, row })) continue;
        if (best.push({ track, row, ns }) < 2 * most) continue;
        trim();
        least = best[most - 1].ns;
      }
    }
    trim();
    return best;
  }

  /** Set-up often takes most of a run, so the first view is of the time in which the devices had work. */
  showWork() {
    const queues = this.lanes.filter((lane) => lane.type === "commands");
    const from = Math.min(...queues.map((lane) => lane.begin[0]));
    const until = Math.max(...queues.map((lane) => lane.end[lane.length - 1]));
    if (until > from) this.frameSpan(from, until);
    else this.setView(0, this.wall);
  }

  resize() {
    this.painter.measure(this.scroller);
    this.paint();
  }

  paint() {
    const { from, span } = this.painter;
    this.frame = 0;
    this.painter.scroll = this.scroller.scrollTop;
    this.painter.paint(this.chain);
    byId("view").textContent = `${duration(span)} from ${duration(from)}, of ${duration(this.wall)}`;
  }

  paintSoon() {
    this.frame ||= requestAnimationFrame(() => this.paint());
  }

  /** @param {number} from @param {number} span */
  setView(from, span) {
    this.painter.span = Math.min(this.wall, Math.max(MIN_SPAN_NS, span));
    this.painter.from = Math.max(0, Math.min(from, this.wall - this.painter.span));
    this.paintSoon();
  }

  /** @param {number} from @param {number} until */
  frameSpan(from, until) {
    const span = Math.max(MIN_SPAN_NS, (until - from) * 1.1);
    this.setView((from + until - span) / 2, span);
  }

  /** @param {number} factor @param {number} time What stays in place. */
  zoom(factor, time) {
    const { from, span } = this.painter, next = Math.min(this.wall, Math.max(MIN_SPAN_NS, span * factor));
    this.setView(time - ((time - from) * next) / span, next);
  }

  /** @param {?Item} item */
  select(item) {
    this.chain = item && this.explainer.chain(item);
    byId("details").replaceChildren(...(this.chain ? this.explainer.describe(this.chain) : []));
    this.paintSoon();
  }

  /**
   * Selects the item, and moves the view if it is out of sight.
   * @param {Item} item
   */
  go(item) {
    const { track, row } = item, { from, span, height } = this.painter, top = track.lane * LANE_HEIGHT;
    if (track.end[row] < from || track.begin[row] > from + span) this.setView(track.begin[row] - span / 2, span);
    const lowest = top + LANE_HEIGHT + AXIS_HEIGHT - height;
    this.scroller.scrollTop = Math.max(lowest, Math.min(top, this.scroller.scrollTop));
    this.select(item);
  }

  /** Fits the view to what is lit, if that is not far longer than the selection itself. */
  frameSelection() {
    if (!this.chain) return;
    const { item: { track, row }, lit } = this.chain, begin = track.begin[row], end = track.end[row];
    const earliest = Math.min(...lit.map((each) => each.begin[0] ?? begin));
    this.frameSpan(Math.max(earliest, begin - 2 * (end - begin)), end);
  }

  /**
   * Shows the longest call at a line.
   * @param {Site} site
   */
  showSite(site) {
    const { sites } = this.painter.data;
    const here = sites.map((each) => each.file === site.file && place(each) === place(site));
    const [call] = this.longest(({ track, row }) => here[track.site[row]], 1);
    byId("timeline").scrollIntoView();
    this.canvas.focus();
    if (call) {
      this.go(call);
      this.frameSelection();
    } else {
      this.select(null);
      byId("details").append(`This timeline has no call at ${place(site)}.`);
    }
  }

  /** @param {number} lanes @param {number} rows */
  step(lanes, rows) {
    const item = this.chain?.item, { from, span } = this.painter;
    const track = this.lanes[item ? item.track.lane + lanes : this.lanes.findIndex((lane) => lane.type === "calls")];
    if (!track?.length) return;
    const time = item ? (item.track.begin[item.row] + item.track.end[item.row]) / 2 : from + span / 2;
    const row = item && !lanes ? item.row + rows : track.near(time, Infinity);
    if (row >= 0 && row < track.length) this.go({ track, row });
  }

  showNextWait() {
    if (!this.waits.length) return;
    this.go(this.waits[this.nextWait++ % this.waits.length]);
    this.frameSelection();
  }

  /** @param {string} key @returns {boolean} Whether it means something here. */
  press(key) {
    const { from, span } = this.painter, middle = from + span / 2;
    /** @type {Record<string, () => void>} */
    const actions = {
      "ArrowLeft": () => this.setView(from - span / 5, span),
      "ArrowRight": () => this.setView(from + span / 5, span),
      "ArrowUp": () => this.step(-1, 0),
      "ArrowDown": () => this.step(1, 0),
      "+": () => this.zoom(1 / 2, middle),
      "=": () => this.zoom(1 / 2, middle),
      "-": () => this.zoom(2, middle),
      "0": () => this.setView(0, this.wall),
      "n": () => this.step(0, 1),
      "p": () => this.step(0, -1),
      "w": () => this.showNextWait(),
      "Enter": () => this.frameSelection(),
      "Escape": () => this.select(null),
    };
    actions[key]?.();
    return key in actions;
  }

  /** @param {MouseEvent} event @returns {?Item} */
  itemAt({ offsetX, offsetY }) {
    const { painter } = this, track = this.lanes[Math.floor((offsetY - AXIS_HEIGHT + painter.scroll) / LANE_HEIGHT)];
    if (!track || offsetX < painter.left || offsetY < AXIS_HEIGHT) return null;
    const row = track.near(painter.time(offsetX), painter.time(3) - painter.time(0));
    return row < 0 ? null : { track, row };
  }

  listenToPointer() {
    const { canvas, painter } = this;
    /** @type {?{x: number, from: number, moved: boolean}} */
    let drag = null;
    canvas.addEventListener("pointerdown", (event) => {
      drag = event.button ? null : { x: event.clientX, from: painter.from, moved: false };
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (drag && (drag.moved ||= Math.abs(event.clientX - drag.x) > 3)) {
        this.setView(drag.from + painter.time(drag.x) - painter.time(event.clientX), painter.span);
      } else {
        const item = this.itemAt(event);
        canvas.title = item ? this.explainer.headline(item) : "";
      }
    });
    canvas.addEventListener("pointerup", (event) => {
      if (drag && !drag.moved) this.select(this.itemAt(event));
      drag = null;
    });
    canvas.addEventListener("pointercancel", () => (drag = null));
    canvas.addEventListener("dblclick", () => this.frameSelection());
    canvas.addEventListener("wheel", (event) => {
      const zooms = event.ctrlKey || event.metaKey;
      if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      if (zooms) this.zoom(2 ** (event.deltaY / 200), painter.time(Math.max(painter.left, event.offsetX)));
      else this.setView(painter.time(painter.left + event.deltaX), painter.span);
    }, { passive: false });
  }

  listen() {
    this.listenToPointer();
    this.canvas.addEventListener("keydown", (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.press(event.key)) event.preventDefault();
    });
    for (const each of document.querySelectorAll("button[data-key]")) {
      each.addEventListener("click", () => this.press(each.getAttribute("data-key") ?? ""));
    }
    this.scroller.addEventListener("scroll", () => this.paintSoon());
    new ResizeObserver(() => this.resize()).observe(this.scroller);
    new MutationObserver(() => this.resize()).observe(document.documentElement, { attributeFilter: ["data-theme"] });
  }
}

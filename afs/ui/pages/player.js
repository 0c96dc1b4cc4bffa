// Clips or photos that play as one. The first leads, and has the sound; the transport is in parts.html.

const [NUDGE, JUMP] = [0.02, 0.3]; // seconds astray at which a clip changes speed, or jumps, to meet the first

class Player {
  constructor(root) {
    this.root = root;
    this.scrubber = find('[aria-label="Frame"]', root);
    this.showing = new Map(); // screen -> the version of the file that it has, or is about to have
    this.playing = !matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.time = 0;
    part("play", root).addEventListener("click", () => this.play(!this.playing));
    this.scrubber.addEventListener("input", () => this.seek(Number(this.scrubber.value)));
    this.scrubber.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      const rate = state.work.rate;
      this.seek(Math.min(Math.max((Math.floor(this.time * rate) + step + 0.5) / rate, 0), this.scrubber.max));
    });
    part("sound", root).addEventListener("change", () => this.play(this.playing));
    const tick = () => root.isConnected && (this.follow(), requestAnimationFrame(tick));
    tick();
  }

  get clips() {
    return all(".screen video", this.root);
  }

  /** Put one of the visitor's files on a screen, unless it is there already. */
  async show(screen, role) {
    const { version, suffix } = state.work.files[role];
    if (this.showing.get(screen) === version) return;
    this.showing.set(screen, version);
    const src = await fileUrl(role).catch(() => void this.showing.delete(screen));
    if (!src || this.showing.get(screen) !== version) return;
    const isClip = suffix === ".mp4";
    const picture = isClip ? make("video", { src, muted: true, playsInline: true }) : make("img", { src, alt: "" });
    if (isClip) picture.currentTime = this.time;
    picture.addEventListener("ended", () => picture === this.clips[0] && this.seek(0, this.playing));
    screen.replaceChildren(picture);
    find(".transport", this.root).hidden = !isClip;
    this.play(this.playing);
  }

  clear() {
    for (const screen of this.showing.keys()) screen.replaceChildren();
    this.showing.clear();
    this.time = 0;
  }

  play(playing) {
    this.playing = playing;
    say(part("play", this.root), playing ? "Pause" : "Play");
    this.clips.forEach((clip, index) => {
      clip.muted = index > 0 || !part("sound", this.root).checked;
      if (playing) return clip.play().catch(() => {});
      clip.pause();
      clip.currentTime = this.time;
    });
  }

  seek(time, playing = false) {
    this.time = time;
    if (playing) for (const clip of this.clips) clip.currentTime = time;
    this.play(playing);
  }

  follow() {
    const [first, ...others] = this.clips;
    if (!first?.duration) return;
    if (this.playing) this.time = first.currentTime;
    this.scrubber.max = first.duration;
    this.scrubber.value = this.time;
    say(part("time", this.root), `${this.time.toFixed(2)} s`);
    for (const clip of this.playing ? others : []) {
      const behind = this.time - clip.currentTime;
      if (Math.abs(behind) > JUMP && !clip.seeking) clip.currentTime = this.time;
      else clip.playbackRate = Math.abs(behind) < NUDGE ? 1 : 1 + 0.15 * Math.sign(behind);
    }
  }
}

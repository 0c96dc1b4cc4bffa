// A place for one upload: choose, drop or record a file, then pick a face in it. Its markup is in parts.html.

const RECORD_SECONDS = 10;

class Slot {
  constructor(role) {
    this.role = role;
    this.root = find(`[data-slot="${role}"]`);
    const input = find('input[type="file"]', this.root);
    takeFiles(this.root, input, (file) => this.take(file));
    part("choose", this.root).addEventListener("click", () => input.click());
    part("record", this.root).addEventListener("click", () => this.attempt(() => this.record()));
    part("remove", this.root).addEventListener("click", () => this.attempt(() => call("DELETE", `uploads/${role}`)));
    part("cancel", this.root).addEventListener("click", () => this.closeCamera());
    this.tell(null);
  }

  /** The chosen face's number from the left. */
  get face() {
    return Number(find("input:checked", this.root)?.value) || null;
  }

  async attempt(action) {
    say(find(".message", this.root), "");
    try {
      await action();
    } catch (error) {
      say(find(".message", this.root), sentence(error.message));
    }
    if (!this.camera) await refresh();
  }

  take(file) {
    if (this.activity) return;
    const progress = (text) => this.tell(text);
    this.attempt(() => send(`uploads/${this.role}`, file, progress).finally(() => (this.activity = null)));
  }

  tell(activity) {
    this.activity = activity;
    this.draw();
  }

  /** The first press shows the camera, the second starts, and the third stops. */
  async record() {
    if (this.recorder) return this.recorder.stop();
    if (!this.camera) {
      this.camera = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user" } }).catch(() => {
        throw new Error("The camera could not be opened. Allow it in the browser, or choose a file");
      });
      Object.assign(find("video", this.root), { srcObject: this.camera, muted: true, autoplay: true });
      return this.tell("Look at the camera, talk, and turn your head a little.");
    }
    const chunks = [];
    const recorder = (this.recorder = new MediaRecorder(this.camera));
    const limit = setTimeout(() => recorder.stop(), 1000 * RECORD_SECONDS);
    recorder.ondataavailable = (event) => chunks.push(event.data);
    recorder.onstop = () => {
      clearTimeout(limit);
      this.closeCamera();
      this.take(new File(chunks, "recording"));
    };
    recorder.start();
    this.tell(`Recording, for up to ${RECORD_SECONDS} seconds.`);
  }

  closeCamera() {
    this.camera?.getTracks().forEach((track) => track.stop());
    this.camera = this.recorder = null;
    this.tell(null);
  }

  draw() {
    const upload = state?.uploads[this.role];
    const faces = (!this.activity && upload?.faces) || [];
    const named = upload && `${upload.name}${faces.length > 1 ? ": pick the person" : ""}`;
    say(part("note", this.root), this.activity ?? named ?? "Drop a clip or photo here");
    find("video", this.root).hidden = !this.camera;
    const [choose, record, remove] = ["choose", "record", "remove"].map((name) => part(name, this.root));
    say(record, this.recorder ? "Stop recording" : this.camera ? "Start recording" : "Record");
    record.hidden = !navigator.mediaDevices || this.role === "added"; // browsers give the camera only to HTTPS and loopback
    choose.disabled = Boolean(state?.closed || this.activity);
    record.disabled = choose.disabled && !this.camera;
    remove.hidden = !upload || Boolean(this.activity);
    part("cancel", this.root).hidden = !this.camera || Boolean(this.recorder);
    if (this.drawn === faces.join()) return;
    this.drawn = faces.join();
    const choice = (src, index) =>
      make(
        "label",
        {},
        make("input", { type: "radio", name: this.role, value: index + 1, checked: index + 1 === upload.largest }),
        make("img", { src, alt: `Face ${index + 1}` }),
      );
    find(".faces", this.root).replaceChildren(...faces.map(choice));
  }
}

// Keeps the videos of each `.in-step` row in step. They start silent. The one that is touched leads, and has the sound.
{
  const NUDGE = 0.02; // seconds astray at which a video changes speed
  const JUMP = 0.3; // and at which it jumps
  const leaders = new WeakMap(); // row -> the video that was touched last
  const started = new WeakMap(); // row -> the file that was started without a touch

  const lead = ({ target }) => {
    const video = target.closest?.(".in-step .block")?.querySelector("video");
    if (!video || leaders.get(video.closest(".in-step")) === video) return;
    leaders.set(video.closest(".in-step"), video);
    video.muted = false;
    video.playbackRate = 1;
  };
  for (const type of ["pointerdown", "keydown"]) document.addEventListener(type, lead, true);

  const follow = (video, leader) => {
    const behind = leader.currentTime - video.currentTime;
    video.muted = true;
    if (video.paused !== leader.paused) leader.paused ? video.pause() : video.play().catch(() => {});
    if (Math.abs(behind) > (leader.paused ? 0.001 : JUMP) && !video.seeking) video.currentTime = leader.currentTime;
    else video.playbackRate = Math.abs(behind) < NUDGE ? 1 : 1 + 0.15 * Math.sign(behind);
  };

  setInterval(() => {
    for (const row of document.querySelectorAll(".in-step")) {
      const videos = [...row.querySelectorAll("video")].filter((video) => video.readyState);
      const leader = videos.includes(leaders.get(row)) ? leaders.get(row) : videos[0];
      if (leader && leader !== leaders.get(row) && started.get(row) !== leader.src) {
        started.set(row, leader.src);
        leader.muted = true;
        if (!matchMedia("(prefers-reduced-motion: reduce)").matches) leader.play().catch(() => {});
      }
      for (const video of videos) if (video !== leader) follow(video, leader);
    }
  }, 50);
}

// Keeps the videos of each `.in-step` row in step. The one that was touched last leads, and has the sound.
{
  const NUDGE = 0.02; // seconds astray at which a video changes speed
  const JUMP = 0.3; // and at which it jumps
  const leaders = new WeakMap(); // row -> video

  const lead = ({ target }) => {
    const video = target.closest?.(".in-step .block")?.querySelector("video");
    if (video) leaders.set(video.closest(".in-step"), video);
  };
  for (const type of ["pointerdown", "keydown"]) document.addEventListener(type, lead, true);

  const follow = (video, leader) => {
    const behind = leader.currentTime - video.currentTime;
    video.muted = video !== leader;
    if (video.paused !== leader.paused) leader.paused ? video.pause() : video.play().catch(() => {});
    if (Math.abs(behind) > (leader.paused ? 0.001 : JUMP) && !video.seeking) video.currentTime = leader.currentTime;
    else video.playbackRate = Math.abs(behind) < NUDGE ? 1 : 1 + 0.15 * Math.sign(behind);
  };

  setInterval(() => {
    for (const row of document.querySelectorAll(".in-step")) {
      const videos = [...row.querySelectorAll("video")].filter((video) => video.readyState);
      if (!videos.includes(leaders.get(row))) leaders.set(row, videos[0]);
      for (const video of videos) follow(video, leaders.get(row));
    }
  }, 50);
}

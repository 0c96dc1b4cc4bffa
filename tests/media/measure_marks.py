"""Prints the figures of docs/marks.md for a folder of unmarked clips and photos. Needs ffmpeg.

Usage: python tests/media/measure_marks.py FOLDER
"""

import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from afs.consent import require_consent
from afs.media import label, watermark
from afs.media.frame import Frame
from afs.media.reader import media_files, open_media
from afs.media.verify import verify
from afs.media.writer import MarkedWriter

EVEN = "crop=trunc(iw/2)*2:trunc(ih/2)*2 -pix_fmt yuv420p"
EDITS = {
    "half size, CRF 28": (".mp4", f"-vf scale=iw/2:ih/2,{EVEN} -crf 28"),
    "remux": (".mp4", "-c copy"),
    "a fifth cropped from width and height": (".mp4", f"-vf crop=0.8*iw:0.8*ih:0:0,{EVEN}"),
    "bars at the sides": (".mp4", f"-vf pad=1.5*iw:ih:iw/4:0,{EVEN}"),
    "screenshot": (".jpg", "-frames:v 1 -vf scale=1.3*iw:-1,pad=1.2*iw:1.2*ih:20:20:white -q:v 3"),
    "half cropped from width and height": (".mp4", f"-vf crop=iw/2:ih/2,{EVEN}"),
    "mirrored": (".mp4", f"-vf hflip,{EVEN}"),
    "turned by 5 degrees": (".mp4", f"-vf rotate=5*PI/180,{EVEN}"),
}


def psnr(before, after):
    """Over the first frame, above the label."""
    a, b = (next(open_media(path).frames()).rgb().astype(float) for path in (before, after))
    rows = round(0.85 * len(b))
    columns = b.shape[1]
    return 10 * np.log10(255**2 / np.mean((a[:rows, :columns] - b[:rows]) ** 2))


def write(media, result):
    with MarkedWriter(result, media, require_consent(True), overwrite=True) as writer:
        for frame in media.frames():
            if frame.time >= 3:
                break
            writer.write(frame)


def main(folder, scratch):
    files = media_files([folder])
    figures = defaultdict(list)
    figures["unmarked", "all"] = [verify(path).watermark_score for path in files]
    opened = [media for media in map(open_media, files) if min(media.width, media.height) >= 256]
    for kind, suffix in (("clips", ".mp4"), ("photos", ".png")):
        group = [media for media in opened if media.is_photo == (kind == "photos")]
        for media in group[:: max(len(group) // 20, 1)]:
            result = scratch / f"marked{suffix}"
            write(media, result)
            write(open_media(result), twice := result.with_stem("twice"))
            figures["PSNR, marked twice", kind].append(psnr(media.path, twice))
            figures["as written", kind].append(verify(result).watermark_score)
            figures["PSNR", kind].append(psnr(media.path, result))
            for name, (ending, options) in EDITS.items():
                edited = scratch / f"edited{ending}"
                subprocess.run(
                    ["ffmpeg", "-v", "error", "-y", "-i", result, "-an", *options.split(), edited], check=True
                )
                figures[name, kind].append(verify(edited).watermark_score)
    for key, values in figures.items():
        found = sum(value >= watermark.THRESHOLD for value in values)
        print(*key, f"{found}/{len(values)}", "least, median, most:", np.quantile(values, (0, 0.5, 1)).round(1))
    frame = Frame.from_rgb(np.zeros((720, 1280, 3), np.uint8)).to_yuv()
    marker = watermark.ClipMarker()
    start = time.process_time()
    for _ in range(500):
        marker.embed(frame.planes[0])
        label.draw(frame)
    print(f"label and watermark at 720p: {(time.process_time() - start) * 2:.2f} ms of CPU a frame")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
